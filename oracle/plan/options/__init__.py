"""The options of a comparison, declared once for the command line, the config file and Python."""
