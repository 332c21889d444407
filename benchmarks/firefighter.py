"""Agent-steps a second of 1,000 agents that choose their goals, in worlds whose states recur less and less."""

from harness import print_row, run

WORLDS = {
    "the default": "{}",
    "arson at 0.9, slips, short sentences": "{ chance = 0.9, failure = 0.1, sentence = 10 }",
    "5 squares": "{ squares = 5 }",
    "8 squares": "{ squares = 8 }",
}

print_row("world", "split", "packed", "inline", "fingerprints")
for name, options in WORLDS.items():
    arguments = "firefighter", "--agents", 1_000, "--steps", 300, "--set", f"environment.options={options}"
    runs = [run(*arguments, "--layout", layout) for layout in ("split", "packed", "inline")]
    rates = (f"{each['agent_steps'] / each['seconds']:,.0f}" for each in runs)
    print_row(name, *rates, len({each["fingerprint"] for each in runs}))
