"""The SQL views for analysts. A migration names each edition, so none is ever changed.

A result's entry in its block is 20 little-endian bytes: a key, a profile version and a float64
score. The view finds the first 12 in the block, and works the score out from the next 8.
"""


def current_results_v1(dialect: str) -> str:
    score = _sqlite_score() if dialect == "sqlite" else _postgresql_score()
    return f"""
        CREATE VIEW current_results AS
        SELECT pool, candidate, key, score, threshold, score >= threshold AS recommended,
               model, profile, pending
        FROM (
            SELECT p.name AS pool, i.outside_id AS candidate, c.id AS key, ({score}) AS score,
                   m.threshold, m.version AS model, c.result_version AS profile,
                   m.id IS NULL OR m.id <> p.live_model_id
                       OR c.result_version <> c.version AS pending
            FROM identities i
            JOIN pools p ON p.id = i.pool_id
            JOIN candidates c ON c.id = i.candidate_id
            LEFT JOIN models m ON m.id = c.result_model_id
        ) AS scored
    """


# Below, OFFSET stops the planners from copying a subquery into each place that uses its columns.
_BLOCKS = "FROM results r WHERE r.model_id = c.result_model_id AND r.part = c.id / 64"
_BYTES = [
    *(f"(c.id >> {8 * n}) & 255" for n in range(8)),
    *(f"(c.result_version >> {8 * n}) & 255" for n in range(4)),
]
# A score is its significand halved up to 1,074 times. The smallest floats have no leading one.
_PARTS = f"""
    SELECT (bits & {2**52 - 1}) + CASE WHEN bits >> 52 > 0 THEN {2**52} ELSE 0 END AS significand,
           CASE WHEN bits >> 52 > 0 THEN 1075 - (bits >> 52) ELSE 1074 END AS halvings
"""


def _sqlite_score() -> str:
    place = f"instr(hex(r.entries), printf('{'%02X' * 12}', {', '.join(_BYTES)}))"
    digit = "instr('123456789ABCDEF', substr(h, {}, 1))".format
    bits = " + ".join(f"({digit(n + 1)} << {4 * (n ^ 1)})" for n in range(16))
    # Not every build has power(), and a shift reaches only 62 bits.
    divisors = " / ".join(f"(1 << min(max(halvings - {n}, 0), 62))" for n in range(0, 1074, 62))
    return f"""
        SELECT significand * 1.0 / {divisors} FROM ({_PARTS} FROM (SELECT {bits} AS bits FROM (
            SELECT substr(hex(r.entries), {place} + 24, 16) AS h {_BLOCKS} AND {place} > 0
            LIMIT 1 OFFSET 0
        ) LIMIT 1 OFFSET 0) LIMIT 1 OFFSET 0)
    """


def _postgresql_score() -> str:
    entry = " || ".join(f"substring(int8send(({byte})::int8) FROM 8)" for byte in _BYTES)
    bits = " + ".join(f"(get_byte(entries, place + {11 + n})::int8 << {8 * n})" for n in range(8))
    return f"""
        SELECT significand::float8 * power(2::float8, -halvings)
        FROM ({_PARTS} FROM (SELECT {bits} AS bits FROM (
            SELECT r.entries, position(({entry}) IN r.entries) AS place {_BLOCKS} OFFSET 0
        ) AS blocks WHERE place > 0 LIMIT 1 OFFSET 0) AS found) AS parts
    """
