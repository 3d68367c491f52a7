"""Reads text tables and workbooks, whatever their layout, into monthly series.

`table_file.read_table` leads a file through five steps. First its bytes become rows of text cells: `encoding`
and `cells` do that for text, and `workbooks` for spreadsheets. Second, `tables` finds the rows that have a
date, and `headers` tells the column names and units above them from the titles. Third, `layouts` takes the
series out of each table, which may have a row for each date (`row_dates`) or a column for each month, day or
date (`wide`), and may hold several series or stations in its rows (`grouping`) or in its columns
(`station_columns`). Each series is then a `columns.Column`: numbers (`numerals`) with their `dates`, under
the file's own label. Fourth, `columns.monthly` masks missing-value `codes` and averages finer data by month.
Last, `naming` decides from the `labels` which known index a series is and whether it is an anomaly, and
converts `temperatures`. If a table makes no sense in English, `languages` translates its months, and it is
read again from the second step.

Throughout, ``col`` is the position of a column, counted from 0, and ``line`` a line number for messages.
"""
