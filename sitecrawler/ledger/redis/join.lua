-- Creates the crawl or reads it, and enrols the worker only if nothing speaks against it.
-- `meta` has the identity with which the workers run, and `notes` the one that the records agree
-- with. They differ during a correction. joining.py compares them, and passes the texts that it saw.
local meta, notes, workers = unpack(KEYS)
local token, format, partitions, identity, max_pages, worker, seconds, is_fresh = unpack(ARGV)
local seen_running, seen_noted, may_share = unpack(ARGV, 9)
local clock = redis.call('TIME')
local now = clock[1] + clock[2] / 1e6

local function stored(field)
  return redis.call('HGET', meta, field)
end

if redis.call('HSETNX', meta, 'token', token) == 1 then
  redis.call('HSET', meta, 'format', format, 'partitions', partitions, 'identity', identity)
  redis.call('HSET', notes, 'identity', identity)
end
local noted = redis.call('HGET', notes, 'identity') or stored('identity')
local is_enrolled = 0
if tonumber(format) >= tonumber(stored('format')) and stored('identity') == seen_running and noted == seen_noted then
  local enrolled = redis.call('HGETALL', workers)
  for place = 1, #enrolled, 2 do
    if cjson.decode(enrolled[place + 1])[1] < now then redis.call('HDEL', workers, enrolled[place]) end
  end
  local is_alone = redis.call('HLEN', workers) == 0
  -- This is the whole migration, as older records are upgraded when they are read.
  if is_alone then
    redis.call('HSET', meta, 'max_pages', max_pages, 'format', format, 'identity', identity, 'fresh', is_fresh)
  end
  if (is_alone or may_share == '1') and stored('max_pages') == max_pages and stored('format') == format then
    redis.call('HSET', workers, worker, cjson.encode({now + seconds, 'starting'}))
    is_enrolled = 1
  end
end
local fields = redis.call('HMGET', meta, 'token', 'format', 'partitions', 'identity', 'max_pages', 'ready')
return {is_enrolled, noted, redis.call('HGET', notes, 'correction') or 'null', unpack(fields)}
