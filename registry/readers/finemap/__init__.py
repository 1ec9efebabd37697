"""The parts of the FINEMAP reader: finding a run's files, their tables, and its prior."""
