"""How much of the time of real programs has a whole stack."""
from measuring import show
from real_programs import COMMANDS, SERVERS, record_program, whole_share


def whole_stacks(dwell):
    for name in (*SERVERS, *COMMANDS):
        shares = {"wall": [], "running": []}
        for _ in range(3):
            record_program(dwell, name)
            shares["wall"].append(whole_share(dwell.report()))
            shares["running"].append(whole_share(dwell.report("--state", "running")))
        for time, values in shares.items():
            show(f"{name}: whole stacks, of {time} time", values, "{:.1%}")
