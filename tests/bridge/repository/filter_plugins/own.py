import os

from jinja2 import pass_context


def broken(value):
    raise ValueError(f"cannot use {value}")


class FilterModule:
    def filters(self):
        return {
            "surround": lambda text, left="(", right=")": f"{left}{text}{right}",
            "names_of": lambda rows: [row["name"] for row in rows],
            "same": lambda value: value,
            "variable": pass_context(lambda context, name: context[name]),
            "basename": lambda path: f"own {path}",
            "broken": broken,
            "crash": lambda _: os._exit(9),
            "server": lambda _: os.getppid(),
        }
