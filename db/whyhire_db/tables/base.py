"""What all tables share. Times are seconds since the Unix epoch."""

import sqlalchemy as sa

metadata = sa.MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
    }
)

BigId = sa.BigInteger().with_variant(sa.Integer(), "sqlite")  # SQLite's row id must be INTEGER
Json = sa.JSON(none_as_null=True)


def required(name: str, kind: sa.types.TypeEngine | type, **options: object) -> sa.Column:
    return sa.Column(name, kind, nullable=False, **options)  # type: ignore[arg-type]


def key(name: str, kind: sa.types.TypeEngine | type) -> sa.Column:
    """A part of a primary key whose value the product chooses."""
    return sa.Column(name, kind, primary_key=True, autoincrement=False)


def owner(name: str, target: str, **options: bool) -> sa.Column:
    """A reference to the row that this one is deleted with."""
    reference = sa.ForeignKey(target, ondelete="CASCADE")
    return sa.Column(name, reference, **{"nullable": False, **options})  # type: ignore[arg-type]


def partial_index(name: str, *columns: str, where: str) -> sa.Index:
    return sa.Index(name, *columns, sqlite_where=sa.text(where), postgresql_where=sa.text(where))
