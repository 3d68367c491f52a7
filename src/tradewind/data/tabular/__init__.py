"""From the bytes of a text file or workbook to monthly series."""
