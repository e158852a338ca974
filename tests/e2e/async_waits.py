"""What a recording of the `queues` workload must show."""

TRANSFERS = {"in_ring_read": "read", "in_ring_fsync": "fsync", "in_aio_write": "write"}


def waits_of(report, function):
    return {(row["kind"], row["object"], row["operation"]) for row in report["waits"]
            if function in (row["stack"] or ())}


def shows_every_transfer(report, path):
    return waits_of(report, "in_ring_pipe") and all(
        ("disk", path, operation) in waits_of(report, function)
        for function, operation in TRANSFERS.items())


def blames_no_disk_for_the_pipe(report, path):
    return all(thing != path for _, thing, _ in waits_of(report, "in_ring_pipe"))
