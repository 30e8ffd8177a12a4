"""Does one awkward thing between two stretches of steps, then exits with status 7."""

import asyncio
import os
import select
import signal
import subprocess
import sys
import tempfile
import threading
import time


def step():
    select.select([], [], [], 0.005)


def steps():
    for _ in range(20):
        step()


def fork_once():
    if not (pid := os.fork()):
        os._exit(0)
    assert os.waitpid(pid, 0)[1] == 0


def forks():
    fork_once()


def forks_from_threads():
    threads = [threading.Thread(target=fork_once) for _ in range(20)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


def execs():
    os.execv(sys.executable, [sys.executable, __file__, "changes_directory"])


def daemonises():
    if not (pid := os.fork()):
        os.setsid()
        if not os.fork():
            os.closerange(0, 256)
            time.sleep(0.5)
        os._exit(0)
    os.waitpid(pid, 0)


def closes_descriptors():
    os.closerange(3, 256)
    files = [tempfile.TemporaryFile() for _ in range(30)]  # noqa: SIM115
    steps()
    assert all(file.seek(0, os.SEEK_END) == 0 for file in files), "someone wrote to our files"


def changes_directory():
    os.chdir("/")


def starts_many_children():
    for _ in range(490):
        fork_once()
        subprocess.run(["true"], check=True)
    for _ in range(20):
        subprocess.run([sys.executable, "-c", "pass"], check=True)


def uses_asyncio():
    async def main():
        child = await asyncio.create_subprocess_exec("true")
        await asyncio.gather(child.wait(), asyncio.to_thread(time.sleep, 0.1))

    asyncio.run(main())


def handles_signals():
    caught = []
    signal.signal(signal.SIGALRM, lambda *_: caught.append(1))
    signal.setitimer(signal.ITIMER_REAL, 0.001, 0.001)
    steps()
    signal.setitimer(signal.ITIMER_REAL, 0)
    assert caught


def is_stopped_and_continued():
    waker = f"while ! grep -q 'State:.T' /proc/{os.getpid()}/status; do sleep 0.1; done"
    with subprocess.Popen(["sh", "-c", f"{waker}; sleep 0.5; kill -CONT {os.getpid()}"]):
        os.kill(os.getpid(), signal.SIGSTOP)


def jump_clock(offset):
    before = time.time()
    with open(os.environ["FAKETIME_TIMESTAMP_FILE"], "w") as file:
        file.write(offset)
    assert abs(time.time() - before) > 80_000


def sets_the_clock():
    jump_clock("+1d")
    steps()
    jump_clock("-1d")


steps()
globals()[sys.argv[1]]()
steps()
print("done")
sys.exit(7)
