"""What the tests ask of MLflow about a training."""

from kingmaker.training.registry.tracking import import_mlflow

JOINT = "kingmaker-lol-joint"
# A validation and a checkpoint every ten steps, so that each interval made again shows in MLflow.
EVERY_TEN_STEPS = {"train_steps": 300, "train_validations": 30, "train_patience": 99, "train_checkpoint_every_s": 0}


def settings(**values):
    """`train_steps=3` is `--set=train.steps=3`."""
    return [f"--set={name.replace('_', '.', 1)}={value}" for name, value in values.items()]


class Experiment:
    def __init__(self, uri, name):
        self.client, self.name = import_mlflow().MlflowClient(uri), name

    @property
    def runs(self):
        found = self.client.get_experiment_by_name(self.name)
        return self.client.search_runs([found.experiment_id], order_by=["start_time"]) if found else []

    @property
    def versions(self):
        search = self.client.search_model_versions
        return [version for run in self.runs for version in search(f"run_id = '{run.info.run_id}'")]

    @property
    def steps(self):
        """Of each validation; one that was made again is here twice."""
        history = self.client.get_metric_history
        return sorted(metric.step for run in self.runs for metric in history(run.info.run_id, "training/loss"))
