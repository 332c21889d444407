"""The learning curve of `pole`, beside full sensing and reading every other step on the same starts."""

import tempfile

from harness import print_row

import icarus


def curve(**settings: object):
    overrides = {f"sensing.{key}": value for key, value in settings.items()}
    with tempfile.TemporaryDirectory() as out:
        result = icarus.run("pole", agents=20_000, episodes=10, layout="inline", out=out, overrides=overrides)
        return result.episodes.groupby("episode").mean()


def main() -> None:
    full, learned, every = curve(policy="full"), curve(), curve(policy="every", every=2)
    print_row("policy", "episode", "angle", "velocity", "acceleration", "error (rad)", "over full sensing")
    for name, means, episode in [*(("learned", learned, number) for number in (0, 2, 9)), ("every 2", every, 9)]:
        row = means.loc[episode]
        rates = [f"{row[f'reads_{sensor}'] / row.steps:.2f}" for sensor in ("angle", "velocity", "acceleration")]
        print_row(name, episode + 1, *rates, f"{row.error:.4f}", f"{row.error / full.error[episode]:.3f}")


if __name__ == "__main__":
    main()
