"""The SQL record: tables, migrations, the job ledger and a store for each kind of record."""
