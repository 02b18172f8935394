"""Sets a run up once `--clingate` is given."""

import os
from pathlib import Path

import pytest

from pytest_clingate.errors import ClingateError
from pytest_clingate.gates.run import RunSettings
from pytest_clingate.gates.suite import Suite
from pytest_clingate.guard import PRIVATE_VARIABLE, guarded, termination_as_interrupt
from pytest_clingate.plan.load import PLANS_FOLDER, project_root
from pytest_clingate.plugin.collection import Collection, in_ci
from pytest_clingate.plugin.recorder import Recorder
from pytest_clingate.reports.folder import DEFAULT_FOLDER, OutputFolder
from pytest_clingate.systems.sharing import Exchange, HostExchange


def start(config: pytest.Config) -> None:
    root, worker = _root(config), getattr(config, "workerinput", None)
    # Only the controller of a parallel run writes. A local listing of the items leaves the last result alone.
    records = worker is None and (in_ci() or not config.option.collectonly)
    try:
        if records:
            folder = OutputFolder(_given_path(config, config.option.clingate_out) or root / DEFAULT_FOLDER)
            if folder.path.resolve().is_relative_to((root / PLANS_FOLDER).resolve()):
                raise ClingateError(f"--clingate-out must lie outside {PLANS_FOLDER}/, which holds only plans.")
            guarded(folder.claim)
            config.add_cleanup(folder.release)
        exchange = HostExchange(worker["testrunuid"], worker["workerid"]) if worker else Exchange()
        config.add_cleanup(exchange.close)
        settings = RunSettings(
            root=root,
            bases=tuple(config.option.clingate_base),
            base_predictions=tuple(config.option.clingate_base_predictions),
            release=config.option.clingate_release,
            report=config.option.clingate_report,
            private=_private_folder(config),
            exchange=exchange,
        )
        config.add_cleanup(settings.cleanup.close)
        settings.cleanup.enter_context(termination_as_interrupt())
        suite = guarded(lambda: Suite(settings), settings.private)
    except ClingateError as error:
        raise pytest.UsageError(f"clingate: {error}") from None
    config.pluginmanager.register(Collection(suite, config), "clingate-collection")
    if records:
        config.pluginmanager.register(Recorder(suite, folder), "clingate-recorder")


def _root(config: pytest.Config) -> Path:
    """The project nearest to where pytest was started, unless its arguments lead down into another."""
    here = config.invocation_params.dir
    starts = [config.rootpath, here] if config.rootpath.is_relative_to(here) else [here, config.rootpath]
    return next((root for root in map(project_root, starts) if (root / PLANS_FOLDER).is_dir()), here)


def _given_path(config: pytest.Config, given: str | None) -> Path | None:
    return config.invocation_params.dir / Path(given).expanduser() if given else None


def _private_folder(config: pytest.Config) -> Path | None:
    folder = _given_path(config, config.option.clingate_private or os.environ.get(PRIVATE_VARIABLE))
    if folder and in_ci():
        raise ClingateError("--clingate-private writes patient-level detail, so it is refused where CI is set.")
    return folder
