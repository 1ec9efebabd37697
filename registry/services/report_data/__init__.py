"""The data of a report: the rows of the other commands, arranged by locus and by signal."""
