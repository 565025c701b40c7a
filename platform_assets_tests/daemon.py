"""Ticks sensors and schedules by hand, and runs what they ask for."""

import dagster as dg

from platform_assets.defs.build import standalone_definitions


class Daemon:
    def __init__(self, launcher):
        self.defs, self.instance, self.cursors = standalone_definitions(launcher.project), launcher.instance, {}

    def tick(self, name):
        sensor = self.defs.resolve_sensor_def(name)
        with dg.build_sensor_context(
            self.instance, self.cursors.get(name), definitions=self.defs, resources=self.defs.resources
        ) as context:
            result = sensor.evaluate_tick(context)
        self.cursors[name] = result.cursor
        return result

    def run(self, job, request):
        return self.defs.resolve_job_def(job).execute_in_process(
            request.run_config,
            self.instance,
            tags=request.tags,
            asset_selection=request.asset_selection,
            raise_on_error=False,
        )

    def settle(self):
        """Ticks until nothing is left to do, and returns the jobs that ran."""
        ran = []
        for name in ("files_in_inbox", "silver_on_arrival", "gold_when_due", "gold_when_due"):
            job = self.defs.resolve_sensor_def(name).job_name
            ran += [(job, self.run(job, request).success) for request in self.tick(name).run_requests]
        return ran

    def schedule(self, moment, name="gold_daily"):
        repository = self.defs.get_repository_def()
        with dg.build_schedule_context(
            self.instance, moment, repository_def=repository, resources=self.defs.resources
        ) as context:
            return repository.get_schedule_def(name).evaluate_tick(context).run_requests
