"""A real installation beside its plain pool, and the actions that happen to both."""

from collections import Counter
from copy import deepcopy
from dataclasses import dataclass, field
from functools import partial
from unittest import mock

import sqlalchemy as sa

from tests.simulation import plain_edits
from tests.simulation.check_records import check_table
from tests.simulation.check_results import ResultReader, check_results
from tests.simulation.inputs import POOL
from tests.simulation.plain_person import meaning
from tests.simulation.plain_pool import PlainModel, PlainPool
from whyhire import Spec
from whyhire.errors import WhyhireError
from whyhire_db.stores.jobs import jobs as job_store
from whyhire_db.tables.jobs import jobs as job_table
from whyhire_service import audits, imports, jobs, models
from whyhire_service.pools.pools import put_spec
from whyhire_service.queue.requests import Importing
from whyhire_training.gate import judge

WAIVED = 1  # the seed of a training whose challenger passes the gate's statistics
_J = job_table.c


@dataclass
class State:
    """All that the simulation expects of one database, and so what goes with a backup of it."""

    pool: PlainPool
    reader: ResultReader = field(default_factory=ResultReader)
    uploads: dict = field(default_factory=dict)  # by job, the files that wait to be read
    trained_on: dict | None = None  # the decisions that the last training saw
    excused: bool = False  # a job was cancelled, and nothing since has promised to score everyone


class World:
    def __init__(self, service, state, note=lambda text: None):
        self.service, self.state, self.note = service, deepcopy(state), note
        self.files = []  # those sent so far
        self.backup = None
        self.events = Counter()

    @property
    def pool(self):
        return self.state.pool

    @property
    def admin(self):
        return self.service.admin

    def attempt(self, refused, use_case, *arguments, **options):
        """Call a use case that must succeed, or else be refused and change nothing."""
        self.note(f"{use_case.__name__}{arguments} {options or ''}")
        if not refused:
            return use_case(self.admin, *arguments, **options) or True
        before = self.service.tables()
        try:
            use_case(self.admin, *arguments, **options)
        except WhyhireError:
            assert self.service.tables() == before, "a refusal changed the database"
            self.events[f"{use_case.__name__} refused"] += 1
            return False
        raise AssertionError(f"{use_case.__name__} was not refused")

    def put_spec(self, spec):
        if spec == self.pool.spec:
            return False
        self.note(f"spec: { {key: v for key, v in spec.items() if v != self.pool.spec[key]} }")

        def edit_spec(ctx):
            return put_spec(ctx, POOL, Spec.parse(spec))

        if accepted := self.attempt(plain_edits.is_refused(self.pool, spec), edit_spec):
            plain_edits.apply(self.pool, spec)
        return bool(accepted)

    def promote(self, version):
        """With None, roll back."""
        target = version or (self.pool.trail[-2] if len(self.pool.trail) > 1 else None)
        refused = not (target and self.pool.may_promote(target))
        if self.attempt(refused, models.promote, POOL, version, "A person's choice"):
            self.pool.promote(target, by_person=True)
            self.state.excused = False
        return not refused

    def upload(self, file, **options):
        self.note(f"upload of {len(file.rows)} rows: {file!r:.1500}")
        separator = self.pool.collected.get("tools", {}).get("separator", ",")
        request = Importing(automatic=file.automatic, correction=file.correction, **options)
        job = imports.import_file(self.admin, POOL, file.encode(separator), request)
        self.state.uploads[job.id] = file
        return job

    def find_jobs(self, *states, runnable=False):
        """Oldest first. Only the runnable include chunks."""
        which = ~job_store.HELD if runnable else _J.parent_id.is_(None)
        query = sa.select(job_table).where(_J.state.in_(states), which).order_by(_J.created_at)
        with self.service.read() as conn:
            return [job_store.Job(*row) for row in conn.execute(query)]

    def drain(self):
        for ran in range(100):
            if not (waiting := self.find_jobs("queued", runnable=True)):
                return ran > 0
            self.run(waiting[0])
        raise AssertionError("the jobs never end")

    def run(self, job):
        """Run one job's own step, and check how it ended."""
        self.note(f"run {job.kind} {job.request}")
        judged = []
        with mock.patch("whyhire_worker.admission.judge", partial(_judge, job, judged)):
            self.service.runner.run(job.id)
        for given in judged:
            self._check_gate(*given)
        ended = self.service.job(job)
        self.events[f"{job.kind} job {'failed' if ended.error else 'ran'}"] += 1
        assert "unexpected" not in (ended.error or ""), ended.error
        expect = {"import": self._imported, "train": self._trained, "audit": self._audited}
        if job.result is None and job.kind in expect:
            expect[job.kind](ended)
        else:
            assert ended.result is not None, f"the {job.kind} job failed: {ended.error}"
            self.state.excused &= job.result is None  # a retry that had only its scoring left
        check_results(self)

    def _imported(self, job):
        file = self.state.uploads.pop(job.id)
        if (report := self.pool.import_file(file, self.state.reader.in_view)) is None:
            assert job.state == "failed", "a file that cannot be read was imported"
            return
        assert job.error is None, f"the import failed: {job.error}"
        expected = report.counts + Counter(conflicts=len(report.conflicts))
        names = job.result.keys() - {"outcomes", "changed_after_decision", "next_job"}
        counts = +Counter({name: job.result[name] for name in names})
        assert counts == expected, f"the import counted {counts}, not {expected}"
        listed = [(row.id, row.column) for row in jobs.list_conflicts(self.admin, job.id)]
        assert sorted(listed) == sorted(report.conflicts), "other conflicts were listed"
        self.events.update(f"import with rows {name}" for name in expected)
        self.state.excused = False

    def _check_gate(self, challenger, live, anchors, table, *_):
        for model in filter(None, (live, *anchors)):
            dropped = model.spec.protected.keys() - {*table, *challenger.spec.features}
            assert not dropped, f"the gate lost the groups {dropped}"
        check_table(self.pool, table, self.pool.trained_features, challenger.spec.features)

    def _trained(self, job):
        pool = self.pool
        table = pool.table(pool.trained_features, by_people=True)
        decided = {
            id_: [row[name] for name in ("status", *sorted(pool.trained_features))]
            for id_, row in table.items()
            if row["status"] is not None
        }
        if job.error:
            assert _cannot_train(pool, decided), f"the training failed: {job.error}"
        elif job.result.get("skipped"):
            assert self.state.trained_on, "the first training was skipped"
            before = self.state.trained_on
            news = [id_ for id_, row in decided.items() if before.get(id_) != row]
            offered = pool.models[max(pool.models)].features == pool.trained_features
            assert not news or (offered and pool.left_out), f"a training skipped news of {news}"
            self.events["training skipped"] += 1
        else:
            learnt = sum(job.result["evaluation"][part] for part in ("trained_on", "held_out"))
            assert learnt == len(decided), "the training saw other decisions"
            main = self._add_model(job.result["model"])
            assert main.features == pool.trained_features, "the training took other features"
            if job.result["alternative"]:
                self._add_model(job.result["alternative"])
                self.events["fairer model offered"] += 1
            if job.result["promoted"]:
                pool.promote(job.result["model"], by_person=False)
                self.state.excused = False
                self.events["promoted by the gate"] += 1
            self.state.trained_on = decided

    def _add_model(self, version):
        names = models.get_model(self.admin, POOL, version)[1].card.spec.features
        features = self.pool.spec["features"]
        own = {name: features[name] for name in names}
        rows = [r for r in self.pool.table(own, by_people=True).values() if r["status"] is not None]
        needs = {name for name in own if any(row[name] is not None for row in rows)}
        model = PlainModel(own, features.keys() - names, needs)
        self.pool.models[version] = model
        return model

    def _audited(self, job):
        decisions = self.pool.decisions(by_people=False)
        if job.error:
            nothing_to_audit = not decisions and not self.pool.live
            assert nothing_to_audit, f"the audit failed: {job.error}"
            return
        audit = audits.get_audit(self.admin, POOL, job.result["audit"]).audit
        expected = len(decisions), sum(decision.automatic for decision in decisions)
        assert (audit.decided, audit.automatic) == expected, "the audit counted other decisions"


def _judge(job, judged, *given):
    """The real gate, except that a pool this small never has the evidence to pass it."""
    judged.append(given)
    verdict = judge(*given)
    if job.request.get("seed") == WAIVED and not {"protected", "incomparable"} & {*verdict.holds}:
        return verdict.model_copy(update={"promote": True, "holds": ()})
    return verdict


def _cannot_train(pool, decided):
    """Too few decisions, or next to nothing known of those who had one."""
    labels = Counter(meaning(d, pool.mapping) for d in pool.decisions(by_people=True))
    known = sum(any(value is not None for value in row[1:]) for row in decided.values())
    return len(decided) < 50 or min(labels[True], labels[False], known) < 10
