"""Quick steps, late in a long run. Arguments: a step's seconds, their number, and how to end.

Each has a phase that ends just before it does, and step 50 has a spike.
The job prints when its last step began.
"""

import multiprocessing
import os
import signal
import sys
import time

seconds, count, ending = float(sys.argv[1]), int(sys.argv[2]), sys.argv[3]
(agent,) = sys._memgrowth_agents


def step(number):
    len(b"x" * (20_000_000 if number == 50 else 0))
    agent.enter_phase("forward")  # as memgrowth.phase does
    time.sleep(seconds)
    agent.enter_phase(None)


def main():
    for budget in (agent.meter.step_budget, agent.meter.sample_budget):
        budget.paid_until = time.monotonic()  # the allowance is spent
    for number in range(1, count + 1):
        began = time.time()
        step(number)
    print(began, flush=True)
    if ending == "kill":
        os.kill(os.getpid(), signal.SIGKILL)


if ending == "fork":  # a child ends by os._exit
    multiprocessing.get_context("fork").Process(target=main).start()
else:
    main()
