"""Tables as text and files. Text that users wrote stays text in each format."""
