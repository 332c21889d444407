"""The awaitable handle on a run, and sending goals."""

import asyncio
import subprocess
import sys
from pathlib import Path

import pytest

import icarus

CARETAKER = Path(__file__).parents[1] / "examples/caretaker.toml"
ENDLESS = {"steps": 10**9, "overrides": {"environment.options.length": 10**9}}


async def beyond(run, step):
    async with asyncio.timeout(60):
        while (await run.status()).step <= step:
            await asyncio.sleep(0.05)


@pytest.mark.asyncio
@pytest.mark.parametrize("layout", ["inline", "packed"], indirect=True)
async def test_a_goal_reaches_the_chosen_agents_and_the_run_stops_and_resumes(layout):
    async with await icarus.start(CARETAKER, agents=4, cohorts=2, layout=layout, **ENDLESS) as run:
        await beyond(run, 40)
        step = await run.send("(LIT study) (at porch)", agents=[1, 2], priority=3)
        await beyond(run, step + 40)
        assert (await run.status()).state == "running"
    result = await run
    sent = result.goals.query("source == 'sent'")
    assert sent.groupby("agent").event.agg(list).to_dict() == {
        each: ["posted", "pursued", "achieved"] for each in (1, 2)
    }
    assert (sent.step.min(), set(sent.goal)) == (step, {"(and (lit study) (at porch))"})
    assert result.state == "stopped" and result.step > step
    assert icarus.resume(run.folder, steps=result.step + 5, layout="inline").state == "finished"
    with pytest.raises(icarus.UsageError, match="the run has ended"):
        await run.send("(at hall)")


@pytest.mark.asyncio
async def test_a_wrong_goal_is_refused_and_the_run_goes_on():
    async with await icarus.start(CARETAKER, layout="inline", **ENDLESS) as run:
        for options, cause in [
            ({"goal": "(lid hall)"}, "did you mean 'lit'"),
            ({"goal": "(lit ?room)"}, r"\?room"),
            ({"goal": "(lit hall)", "agents": [1]}, "from 0 to 0, so there is no 1"),
            ({"goal": "(lit hall)", "agents": 1}, "from 0 to 0, so there is no 1"),
            ({"goal": "(lit hall)", "priority": float("nan")}, "priority"),
        ]:
            with pytest.raises(icarus.UsageError, match=cause):
                await run.send(**options)
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(run.result(), 0.05)
        await beyond(run, await run.send("(lit attic)"))
    assert (await run).goals.query("source == 'sent'").event.tolist() == ["posted", "impossible"]


@pytest.mark.asyncio
async def test_runs_go_side_by_side_and_errors_reach_their_callers(faulty, run):
    path, broken = faulty("raise", at=10**6), faulty("raise", at=5)
    runs = await asyncio.gather(*(icarus.start(each, steps=300, layout="inline") for each in (path, path, broken)))
    *results, failure = await asyncio.gather(*runs, return_exceptions=True)
    assert [each.fingerprint for each in results] == [run(path, steps=300).fingerprint] * 2
    assert isinstance(failure, icarus.RunFailed) and failure.folder.absolute() == runs[2].folder
    with pytest.raises(icarus.UsageError, match="chooses its goals"):
        await runs[0].send("(at hall)")
    with pytest.raises(icarus.UsageError, match="did you mean 'pole'"):
        await icarus.start("pol")


def test_a_program_that_ends_stops_its_run():
    code = "import asyncio, icarus; asyncio.run(icarus.start('pole', steps=10**9, layout='inline', out='run'))"
    subprocess.run([sys.executable, "-c", code], check=True, timeout=60)
    assert icarus.status("run").state == "stopped"
