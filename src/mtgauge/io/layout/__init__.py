"""Every guess about a table: its sheet or separator, its header, its columns' roles and its data rows."""
