"""Pages, documents, workbooks and figures, made from a `ReportData` with no database."""
