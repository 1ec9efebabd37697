"""How well `combine` does on simulated loci. `python -m scripts.combining` prints the tables."""
