"""The charts. Only these modules load Altair as they are imported."""
