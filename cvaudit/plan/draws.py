"""Random draws. A generator's first draw is repeated exactly, and any later one stands for its like."""

from typing import Any

from cvaudit.plan.planner import Planner
from cvaudit.plan.values import Made, Planned, Turns

GENERATORS = ("RandomState", "default_rng")


def draw(flow: Planner, generator: Made | None, name: str, args: list[Any], options: dict[str, Any]) -> Any:
    """Plan a method of a generator, or with None a function of numpy.random."""
    if name in GENERATORS:
        return Made("numpy", name, [*args, *options.values()][:1], {})
    if name == "seed":
        flow.seed = next(iter([*args, *options.values()]), None)
        return None
    if generator is None:
        seed, flow.seed = flow.seed, None
    else:
        seed = generator.args.pop() if generator.args else None
    settings = {"seed": seed, "generator": generator.name if generator else "RandomState"}
    drawn = flow.planned(
        f"numpy.random.{'permutation' if name == 'shuffle' else name}", *args, options=options | settings
    )
    if name != "shuffle":
        return drawn
    if args and isinstance(args[0], Planned):
        flow.edit(args[0], drawn)
    elif args and isinstance(args[0], list):
        flow.editing(args[0])
        args[0][:] = [Turns(drawn.step)]
    return None
