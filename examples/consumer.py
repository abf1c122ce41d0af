#!/usr/bin/env python3
"""Prints captured changes as they come, one JSON object a line. It needs only psycopg 3.

    python3 consumer.py billing public_orders public_customers
    python3 consumer.py --listen billing public_orders

The database is the postgresql:// URL in HINDSIGHT_DB, or else what the PG* variables say.
A restart goes on where the last run stopped. Several copies under one name share the work.
"""
import argparse
import os
import select

import psycopg
from psycopg import sql

CHANGES = sql.SQL("select to_json(change)::text from cdc.{}(%s, %s, 'all') change")


def consume(connection, consumer, seconds):
    """Handles the next windows, and waits at most so long for them. Says whether there were any."""
    # No other worker gets these windows before the transaction ends.
    with connection.transaction():
        windows = connection.execute(
            "select * from cdc.wait_for_changes(%s, %s)", [consumer, seconds]).fetchall()
        for instance, from_lsn, to_lsn in windows:
            function = sql.Identifier("fn_cdc_get_all_changes_" + instance.lower())
            with connection.cursor("changes") as changes:
                changes.itersize = 1000
                changes.execute(CHANGES.format(function), [from_lsn, to_lsn])
                for (change,) in changes:
                    # A json column keeps its line breaks, which can only be white space.
                    print(change.replace("\n", " ").replace("\r", " "), flush=True)
            connection.execute("call cdc.acknowledge(%s, %s, %s)", [consumer, to_lsn, instance])
    return bool(windows)


def wait_in_function(connection, consumer):
    """Works everywhere, also through a transaction pooler."""
    while True:
        consume(connection, consumer, 30)


def wait_for_notify(connection, consumer):
    """Holds no transaction while idle. It needs a direct connection to the primary."""
    heard = []
    connection.add_notify_handler(heard.append)
    connection.execute("listen hindsight")
    while True:
        heard.clear()
        if not consume(connection, consumer, 0) and not heard:
            # No NOTIFY comes if another worker gives a window up, so look again after a while.
            select.select([connection], [], [], 30)


def main():
    parser = argparse.ArgumentParser(description="Prints captured changes as they come.")
    parser.add_argument("--listen", action="store_true", help="wait for the job's NOTIFY")
    parser.add_argument("consumer")
    parser.add_argument("instance", nargs="+")
    arguments = parser.parse_args()

    # Behind a pooler, a prepared statement may be gone by the next transaction.
    url = os.environ.get("HINDSIGHT_DB", "")
    with psycopg.connect(url, autocommit=True, prepare_threshold=None) as connection:
        connection.execute(
            "call cdc.create_consumer(%s, variadic %s::text[])", [arguments.consumer, arguments.instance])
        (wait_for_notify if arguments.listen else wait_in_function)(connection, arguments.consumer)


if __name__ == "__main__":
    try:
        main()
    except KeyboardInterrupt:
        pass
