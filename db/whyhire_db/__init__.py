"""The SQL record: the engine, tables, migrations and stores."""
