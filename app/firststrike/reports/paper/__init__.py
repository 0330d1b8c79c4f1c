"""The files of a paper: its results section, methods paragraph, tables, figures and appendix."""
