#!/bin/sh
# Keeps each event. To post it to a webhook instead: curl -fsS --json @- "$WEBHOOK_URL"
cat >>.dzplan/events.jsonl
