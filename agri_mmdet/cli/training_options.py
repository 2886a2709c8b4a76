"""Options that the training verbs share."""

import click

from agri_mmdet.cli.model_options import Number

minutes = click.option(
    "--minutes",
    type=Number(0, min_open=True),
    help="Fit the whole schedule into this much training time.",
)
model_name = click.option(
    "--model", default="fieldnet", show_default=True, help="A config's name or path."
)
settings = click.option(
    "--cfg-options",
    "settings",
    multiple=True,
    metavar="KEY=VALUE",
    help="Change one setting of the config. May be repeated.",
)
