"""The files of labelling tools, one module for each tool."""
