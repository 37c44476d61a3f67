"""What the rules for records need: outcomes' own words, files' last values, and erased ids.

It uses no store, so that it does the same in every later release.
"""

import json
import re
import struct
from collections.abc import Iterator
from typing import Any

import sqlalchemy as sa
from alembic import op

from whyhire_db.migrations.views import current_results_v1

revision = "0002"
down_revision = "0001"

_BIG_ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
_QUOTED = r"""(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")"""


def upgrade() -> None:
    _change_tables()
    for pool in _rows("SELECT id, spec, intake_spec, settings, live_model_id FROM pools"):
        cards = _upgrade_cards(pool)
        _upgrade_layouts(pool, cards)
    _recover_file_values()
    _remove_quoted_cells()
    op.execute(current_results_v1(op.get_bind().dialect.name))


def _rows(text: str, **values: object) -> list[Any]:
    return list(op.get_bind().execute(sa.text(text), values))


def _run(text: str, **values: object) -> None:
    op.get_bind().execute(sa.text(text), values)


def _change_tables() -> None:
    with op.batch_alter_table("outcomes", table_kwargs={"sqlite_with_rowid": False}) as table:
        table.alter_column("positive", nullable=True)
        table.add_column(sa.Column("said", sa.Text()))
        table.add_column(
            sa.Column("effective", sa.Boolean(), nullable=False, server_default=sa.true())
        )
        table.add_column(sa.Column("shown_model", sa.Integer()))
        table.add_column(sa.Column("shown_profile", sa.Integer()))
        table.add_column(sa.Column("corrections", sa.Text()))
    op.execute("ALTER TABLE pools DROP COLUMN revision")
    op.add_column("models", sa.Column("threshold", sa.Float()))
    op.create_table("closures", sa.Column("closed_at", sa.Float(), primary_key=True))
    op.create_table(
        "file_values",
        sa.Column("candidate_id", _BIG_ID, primary_key=True, autoincrement=False),
        sa.Column("body", sa.Text(), nullable=False),
    )
    op.create_table(
        "erased_ids",
        sa.Column(
            "pool_id", sa.Integer(), sa.ForeignKey("pools.id", ondelete="CASCADE"), primary_key=True
        ),
        sa.Column("digest", sa.Text(), primary_key=True),
    )
    op.create_table(
        "import_conflicts",
        sa.Column(
            "job_id",
            sa.Text(),
            sa.ForeignKey("jobs.id", ondelete="CASCADE"),
            nullable=False,
            index=True,
        ),
        sa.Column("candidate_id", sa.BigInteger(), nullable=False, index=True),
        sa.Column("column", sa.Text(), nullable=False),
    )


def _upgrade_cards(pool: Any) -> dict[int, dict]:
    """Note what each fairer model leaves out. If a person has put one live, that choice stands."""
    cards: dict[int, dict] = {}
    trained: list[str] = []
    for id_, text in _rows("SELECT id, card FROM models WHERE pool_id = :p ORDER BY id", p=pool.id):
        card = cards[id_] = json.loads(text)
        if card["origin"] == "trained":
            trained = list(card["spec"]["features"])
        elif card["origin"] == "alternative":
            card["left_out"] = [name for name in trained if name not in card["spec"]["features"]]
        _run(
            "UPDATE models SET card = :c, threshold = :t WHERE id = :id",
            c=json.dumps(card),
            t=card["threshold"],
            id=id_,
        )
    if left_out := cards.get(pool.live_model_id, {}).get("left_out"):
        settings = json.loads(pool.settings) | {"left_out": sorted(left_out)}
        _run("UPDATE pools SET settings = :s WHERE id = :id", s=json.dumps(settings), id=pool.id)
    return cards


def _upgrade_layouts(pool: Any, cards: dict[int, dict]) -> None:
    """Give each stored column its format: the live model's, so that no live score moves.

    Where the spec has been edited, values may be from any of its editions, so they get the
    loosest kind, and every reader checks them.
    """
    intake = json.loads(pool.intake_spec)
    live = cards[pool.live_model_id]["spec"]["features"] if pool.live_model_id else {}
    features = {n: f for card in cards.values() for n, f in card["spec"]["features"].items()}
    features |= intake["features"]
    edited = _rows(
        "SELECT 1 FROM log WHERE pool_id = :p AND action = 'pool.spec_changed' LIMIT 1", p=pool.id
    )

    def format_of(name: str, layout: dict) -> dict:
        feature = features.get(name, {})
        kind = feature.get("kind")
        if name in layout["booleans"]:
            return {"kind": "boolean"}
        if name in layout["numbers"]:
            return {"kind": "integer" if kind == "integer" and not edited else "number"}
        if kind == "tags":
            return {"kind": kind, "separator": live.get(name, feature)["separator"]}
        checked = kind == "ordinal" and not edited
        return {"kind": "ordinal" if checked else "category", "levels": feature.get("levels") or []}

    for id_, body in _rows("SELECT id, body FROM layouts WHERE pool_id = :p", p=pool.id):
        layout = json.loads(body)
        names = sorted([*layout["numbers"], *(n for n in layout["words"] if n in features)])
        names += [name for name in layout["words"] if name not in features]
        if [name for name in names if name in layout["words"]] != layout["words"]:
            names = [*layout["numbers"], *layout["words"]]
        columns = [[name, format_of(name, layout)] for name in names]
        _run(
            "UPDATE layouts SET body = :b WHERE id = :id",
            b=json.dumps({"columns": columns}),
            id=id_,
        )


def _recover_file_values() -> None:
    """Where a person changed a profile after the last file did, note what that file had said."""
    layouts = {
        id_: json.loads(body)["columns"] for id_, body in _rows("SELECT id, body FROM layouts")
    }
    edits = "FROM log WHERE action = 'candidates.stored' AND about"
    for (key,) in _rows(
        f"SELECT id FROM candidates WHERE version > 1 AND id IN (SELECT about {edits} IS NOT NULL)"
    ):
        times = [at for (at,) in _rows(f"SELECT at {edits} = :key", key=key)]
        profiles = _rows(
            "SELECT * FROM profiles WHERE candidate_id = :key ORDER BY version DESC", key=key
        )
        # The log entry is written a moment after the profile, in the same transaction.
        by_person = {
            max((p.version for p in profiles if at - 5 < p.created_at <= at), default=0)
            for at in times
        }
        by_file = next((p for p in profiles if p.version not in by_person), profiles[-1])
        said, held = (dict(_unpack(layouts[p.layout_id], p)) for p in (by_file, profiles[0]))
        if values := {f"profile:{n}": said.get(n) for n in held if said.get(n) != held[n]}:
            _run("INSERT INTO file_values VALUES (:key, :body)", key=key, body=json.dumps(values))


def _unpack(columns: list, profile: Any) -> Iterator[tuple[str, object]]:
    numbers, words = struct.iter_unpack("<d", profile.numbers), iter(profile.words.split("\x1f"))
    for name, stored in columns:
        if stored["kind"] in ("number", "integer", "boolean"):
            (number,) = next(numbers)
            yield (
                name,
                None
                if number != number
                else bool(number)
                if stored["kind"] == "boolean"
                else number,
            )
        elif stored["kind"] == "tags":  # one to a line, as `file_values` keeps them
            yield name, next(words).replace(stored["separator"], "\n") or None
        else:
            yield name, next(words) or None


def _remove_quoted_cells() -> None:
    """Errors and rejected rows used to quote cells, which an erasure could not find."""

    def unquoted(reason: str) -> str:
        return re.sub(
            rf"^(?:{_QUOTED}|[\[{{(].*[\]}})]|\S+)(?= (?:is|must|has) )", "The value", reason
        )

    quoting = "SELECT DISTINCT reason FROM rejected_rows WHERE \"column\" IS NOT NULL AND reason NOT LIKE 'A blank%' AND reason NOT LIKE 'The id is on%'"
    op.execute("CREATE INDEX ix_rejected_rows_reason ON rejected_rows (reason)")
    for (reason,) in _rows(quoting):
        _run(
            "UPDATE rejected_rows SET reason = :new WHERE reason = :old",
            new=unquoted(reason),
            old=reason,
        )
    op.execute("DROP INDEX ix_rejected_rows_reason")
    for id_, kind, error in _rows(
        "SELECT id, kind, error FROM jobs WHERE state = 'failed' AND error IS NOT NULL"
    ):
        text = error.partition("\nThe header reads:")[0]
        text = re.sub(r" \(id .*?\)(?=[,:])", "", text)
        text = re.sub(
            rf"(column {_QUOTED}: )(.*)", lambda found: found[1] + unquoted(found[2]), text
        )
        if kind == "import":
            text = re.sub(rf"(?<!column )(?<!\w){_QUOTED}", "a value", text)
        _run("UPDATE jobs SET error = :error WHERE id = :id", error=text, id=id_)
