"""Reports, figures and the demo."""
