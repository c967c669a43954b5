-- What is not partitioned. ARGV is the crawl's token, an operation and its arguments.
local meta, notes, workers, tickets, updates, paces, requests = unpack(KEYS)

local operation = ARGV[2]
if operation ~= 'join' and redis.call('HGET', meta, 'token') ~= ARGV[1] then
  return redis.error_reply('VANISHED')
end
local clock = redis.call('TIME')
local now = clock[1] + clock[2] / 1e6

local function number(key, field)
  return tonumber(redis.call('HGET', key, field)) or 0
end

local function alive(worker, status, seconds)
  redis.call('HSET', workers, worker, cjson.encode({now + seconds, status}))
end

local operations = {}

-- Creates the crawl or reads it, and enrols the worker only if nothing speaks against it.
function operations.join(format, identity, max_pages, worker, seconds)
  if redis.call('HSETNX', meta, 'token', ARGV[1]) == 1 then
    redis.call('HSET', meta, 'format', format, 'identity', identity)
    redis.call('HSET', notes, 'identity', identity)
  end
  if tonumber(format) >= number(meta, 'format') and redis.call('HGET', meta, 'identity') == identity then
    local enrolled = redis.call('HGETALL', workers)
    for place = 1, #enrolled, 2 do
      if cjson.decode(enrolled[place + 1])[1] < now then redis.call('HDEL', workers, enrolled[place]) end
    end
    -- This is the whole migration, as older records are upgraded when they are read.
    if redis.call('HLEN', workers) == 0 then redis.call('HSET', meta, 'max_pages', max_pages, 'format', format) end
    if redis.call('HGET', meta, 'max_pages') == max_pages and redis.call('HGET', meta, 'format') == format then
      alive(worker, 'starting', seconds)
    end
  end
  return redis.call('HMGET', meta, 'token', 'format', 'identity', 'max_pages', 'ready')
end

function operations.heartbeat(worker, status, seconds, spent_tickets, open_requests)
  if redis.call('HEXISTS', notes, 'identity') == 0 then error('VANISHED') end
  alive(worker, status, seconds)
  for _, id in ipairs(cjson.decode(spent_tickets)) do redis.call('SREM', tickets, id) end
  for _, request in ipairs(cjson.decode(open_requests)) do
    redis.call('ZADD', requests, 'XX', now + seconds, request)
  end
  return 0
end

function operations.leave(worker)
  return redis.call('HDEL', workers, worker)
end

-- A ticket stands for a URL until its own record says that it is counted.
function operations.count(ids, cap)
  local granted, taken = 0, number(meta, 'taken')
  cap = tonumber(cap)
  for _, id in ipairs(cjson.decode(ids)) do
    if redis.call('SISMEMBER', tickets, id) == 0 then
      if cap > 0 and taken >= cap then break end
      redis.call('SADD', tickets, id)
      taken = taken + 1
    end
    granted = granted + 1
  end
  redis.call('HSET', meta, 'taken', taken)
  return granted
end

function operations.note(name, value)
  return redis.call('HSET', notes, name, value)
end

function operations.notes()
  return redis.call('HGETALL', notes)
end

function operations.add_update(update)
  return redis.call('RPUSH', updates, update)
end

function operations.catch_up(cursor, limit)
  local first, snapshot = number(meta, 'first_lesson'), ''
  cursor = tonumber(cursor)
  if cursor < first then
    cursor, snapshot = number(meta, 'snapshot_at'), redis.call('HGET', meta, 'snapshot') or ''
  end
  cursor = math.min(cursor, first + redis.call('LLEN', updates))
  local found = redis.call('LRANGE', updates, cursor - first, cursor - first + limit - 1)
  return {cursor + #found, snapshot, found}
end

-- Updates are dropped one snapshot late, so that workers a little behind need no snapshot.
function operations.checkpoint(cursor, snapshot)
  local previous = number(meta, 'snapshot_at')
  if tonumber(cursor) > previous then
    redis.call('LTRIM', updates, previous - number(meta, 'first_lesson'), -1)
    redis.call('HSET', meta, 'first_lesson', previous, 'snapshot_at', cursor, 'snapshot', snapshot)
  end
  return 0
end

local function open_requests_to(site)
  redis.call('ZREMRANGEBYSCORE', requests, '-inf', now)
  local open = 0
  for _, request in ipairs(redis.call('ZRANGE', requests, 0, -1)) do
    if string.sub(request, 1, #site + 1) == site .. ' ' then open = open + 1 end
  end
  return open
end

function operations.permit(site, origin, ticket, spacing, crawl_delay, probe, limit, seconds)
  local request = site .. ' ' .. ticket
  local pace = redis.call('HMGET', paces, 'paused ' .. site, 'last ' .. site, 'delay ' .. site, 'probe ' .. origin)
  local paused, last, delay, probe_at = tonumber(pace[1]), tonumber(pace[2]), tonumber(pace[3]), tonumber(pace[4])
  if tonumber(crawl_delay) > (delay or 0) then
    delay, last = tonumber(crawl_delay), now
    redis.call('HSET', paces, 'delay ' .. site, delay, 'last ' .. site, last)
  end
  local wait = math.max(paused or 0, (last or 0) + math.max(spacing, delay or 0), probe_at or 0) - now
  if probe_at and probe ~= '1' then wait = math.max(wait, 0.1) end
  if wait <= 0 and redis.call('ZCARD', requests) >= tonumber(limit) and open_requests_to(site) >= tonumber(limit) then
    wait = 0.02
  end
  if wait <= 0 then
    redis.call('HSET', paces, 'last ' .. site, now)
    redis.call('ZADD', requests, now + seconds, request)
    -- Until this probe reports, or its worker is presumed dead.
    if probe_at then redis.call('HSET', paces, 'probe ' .. origin, now + 2) end
  end
  return {tostring(math.max(wait, 0)), probe_at and 1 or 0}
end

function operations.release(site, ticket)
  return redis.call('ZREM', requests, site .. ' ' .. ticket)
end

function operations.pause(site, seconds)
  local field = 'paused ' .. site
  return redis.call('HSET', paces, field, math.max(number(paces, field), now + seconds))
end

function operations.report(origin, cooldown)
  if cooldown == '' then return redis.call('HDEL', paces, 'probe ' .. origin) end
  return redis.call('HSET', paces, 'probe ' .. origin, now + cooldown)
end

return {operations[operation](unpack(ARGV, 3))}
