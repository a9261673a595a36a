"""Reads what a dry run shows, so that it can be compared with what then happens."""

import re


def units(plan):
    return [unit for step in plan["steps"] for unit in step["units"]]


def with_flags(plan, old, new):
    """The plan as a run with other global flags prints it. Its one command for the operator carries them."""
    old, new = (" ".join(["`ccmctl", *map(str, flags), "generate installer"]) for flags in (old, new))
    assert plan.count(old) == 1
    return plan.replace(old, new)


def shown_diffs(text):
    """(targets, name, hunks) for each diff that the dry run printed."""
    for targets, body in re.findall(r"((?:^   \S.*\n)+)((?:     .*\n)+)", text, re.MULTILINE):
        for name, hunks in re.findall(r"^       \+\+\+ (.*)\n((?:       .*\n)+)", body, re.MULTILINE):
            yield targets, name, [line[7:] for line in hunks.splitlines(keepends=True)]


def patched(text, hunks):
    old, new, at = text.splitlines(keepends=True), [], 0
    for line in hunks:
        if line.startswith("@@"):
            start = int(re.match(r"@@ -(\d+)", line)[1]) - 1
            new, at = new + old[at:start], start
            continue
        if line[0] in " -":
            assert old[at] == line[1:]
            at += 1
        if line[0] in " +":
            new.append(line[1:])
    return "".join(new + old[at:])


def files_after(cluster, files, shown):
    """The hosts' files, with the diffs that were shown applied."""
    files = dict(files)
    for targets, name, hunks in shown_diffs(shown):
        for host in cluster.hosts:
            if name.startswith("/") and cluster.node_name(host) in targets:
                attributes, text = files[host, name]
                files[host, name] = (attributes, patched(text, hunks))
    return files


def kubeadm_config_after(config, shown):
    for _, name, hunks in shown_diffs(shown):
        if "kubeadm-config" in name:
            config = patched(config, hunks)
    return config


def unchanged_fields(plan, before, after):
    """The plan must name every change to a Node. Returns the fields that it named, and that stayed."""
    planned = {
        (name, effect["field"])
        for unit in units(plan)
        for effect in unit["sideEffects"]
        if (name := unit["target"].split("/")[-1]) in after
    }
    changed = set()
    for name, node in after.items():
        changed |= {(name, f"label {key}") for key, _ in before[name]["labels"].items() ^ node["labels"].items()}
        changed |= {(name, "addresses")} if before[name]["addresses"] != node["addresses"] else set()
    assert changed - planned == set()
    return {field for _, field in planned - changed}
