"""Points as rows: delimited text, workbooks, arrays and tpsDig."""
