-- Creates the crawl or reads it, and enrols the worker only if nothing speaks against it.
local meta, notes, workers = unpack(KEYS)
local token, format, partitions, identity, max_pages, worker, seconds = unpack(ARGV)
local clock = redis.call('TIME')
local now = clock[1] + clock[2] / 1e6

local function stored(field)
  return redis.call('HGET', meta, field)
end

if redis.call('HSETNX', meta, 'token', token) == 1 then
  redis.call('HSET', meta, 'format', format, 'partitions', partitions, 'identity', identity)
  redis.call('HSET', notes, 'identity', identity)
end
if tonumber(format) >= tonumber(stored('format')) and stored('identity') == identity then
  local enrolled = redis.call('HGETALL', workers)
  for place = 1, #enrolled, 2 do
    if cjson.decode(enrolled[place + 1])[1] < now then redis.call('HDEL', workers, enrolled[place]) end
  end
  -- This is the whole migration, as older records are upgraded when they are read.
  if redis.call('HLEN', workers) == 0 then redis.call('HSET', meta, 'max_pages', max_pages, 'format', format) end
  if stored('max_pages') == max_pages and stored('format') == format then
    redis.call('HSET', workers, worker, cjson.encode({now + seconds, 'starting'}))
  end
end
return redis.call('HMGET', meta, 'token', 'format', 'partitions', 'identity', 'max_pages', 'ready')
