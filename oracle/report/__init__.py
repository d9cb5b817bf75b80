"""Every report, drawn from the JSON report. One module per format; none is imported until it is used."""
