"""--dask: the cases run on a Dask cluster, and are judged and triaged where the run began."""
