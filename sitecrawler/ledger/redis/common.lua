-- The state that is not partitioned: notes, workers, the page cap, the trap learner's updates and
-- the rate limits. This script follows batch.lua.
local meta, notes, workers, tickets, updates, paces, requests = unpack(KEYS)
local numbers = open(meta, {'taken', 'first_lesson', 'snapshot_at'})

local function set(field, number)
  numbers[field] = number
  put('HSET', meta, field, string.format('%d', number))
end

local operations = {}

function operations.heartbeat(worker, status, seconds, spent_tickets, open_requests)
  if call('HEXISTS', notes, 'identity') == 0 then error('VANISHED') end
  put('HSET', workers, worker, cjson.encode({now() + seconds, status}))
  for _, id in ipairs(cjson.decode(spent_tickets)) do put('SREM', tickets, id) end
  for _, request in ipairs(cjson.decode(open_requests)) do
    call('ZADD', requests, 'XX', now() + seconds, request)
  end
end

function operations.leave(worker)
  put('HDEL', workers, worker)
end

-- Counts URLs against the cap. `tickets` keeps each id until its own record says that it is
-- counted, so that a repeated call counts no URL twice. `share` names a note that counts them too.
function operations.count(text, cap, share, share_cap)
  local ids, granted, taken = cjson.decode(text), 0, numbers.taken
  cap = tonumber(cap) > 0 and tonumber(cap) or math.huge
  if share and tonumber(share_cap) > 0 then
    cap = math.min(cap, taken + share_cap - (tonumber(call('HGET', notes, share)) or 0))
  end
  while granted < #ids do
    local last = math.min(#ids, granted + math.min(cap - taken, WIDEST))
    if last > granted then
      taken, granted = taken + call('SADD', tickets, unpack(ids, granted + 1, last)), last
    elseif call('SISMEMBER', tickets, ids[granted + 1]) == 1 then
      granted = granted + 1
    else
      break
    end
  end
  if share then call('HINCRBY', notes, share, string.format('%d', taken - numbers.taken)) end
  set('taken', taken)
  return granted
end

function operations.note(name, value)
  put('HSET', notes, name, value)
end

function operations.notes()
  return call('HGETALL', notes)
end

function operations.read_note(name)
  return call('HGET', notes, name) or 'null'
end

function operations.attach(name, body)
  put('HSET', meta, 'attached ' .. name, body)
end

function operations.add_update(update)
  put('RPUSH', updates, update)
end

function operations.catch_up(cursor, limit)
  local first, snapshot = numbers.first_lesson, ''
  cursor = tonumber(cursor)
  if cursor < first then
    cursor, snapshot = numbers.snapshot_at, call('HGET', meta, 'snapshot') or ''
  end
  local found = call('LRANGE', updates, cursor - first, cursor - first + limit - 1)
  -- A restart may have lost updates that the worker has read.
  if #found == 0 then cursor = math.min(cursor, first + call('LLEN', updates)) end
  return {cursor + #found, snapshot, found}
end

-- Updates are dropped one snapshot late, so that workers a little behind need no snapshot.
function operations.checkpoint(cursor, snapshot)
  local previous = numbers.snapshot_at
  if tonumber(cursor) > previous then
    call('LTRIM', updates, previous - numbers.first_lesson, -1)
    set('first_lesson', previous)
    set('snapshot_at', tonumber(cursor))
    put('HSET', meta, 'snapshot', snapshot)
  end
end

local function open_requests_to(site)
  call('ZREMRANGEBYSCORE', requests, '-inf', now())
  local count = 0
  for _, request in ipairs(call('ZRANGE', requests, 0, -1)) do
    if string.sub(request, 1, #site + 1) == site .. ' ' then count = count + 1 end
  end
  return count
end

function operations.permit(site, origin, ticket, spacing, crawl_delay, probe, limit, seconds)
  local request = site .. ' ' .. ticket
  local pace = call('HMGET', paces, 'paused ' .. site, 'last ' .. site, 'delay ' .. site, 'probe ' .. origin)
  local paused, last, delay, probe_at = tonumber(pace[1]), tonumber(pace[2]), tonumber(pace[3]), tonumber(pace[4])
  if tonumber(crawl_delay) > (delay or 0) then
    delay, last = tonumber(crawl_delay), now()
    put('HSET', paces, 'delay ' .. site, delay, 'last ' .. site, last)
  end
  local wait = math.max(paused or 0, (last or 0) + math.max(spacing, delay or 0), probe_at or 0) - now()
  if probe_at and probe ~= '1' then wait = math.max(wait, 0.1) end
  if wait <= 0 and call('ZCARD', requests) >= tonumber(limit) and open_requests_to(site) >= tonumber(limit) then
    wait = 0.02
  end
  if wait <= 0 then
    put('HSET', paces, 'last ' .. site, now())
    put('ZADD', requests, now() + seconds, request)
    -- No other probe goes out until this one reports, or its worker is presumed dead.
    if probe_at then put('HSET', paces, 'probe ' .. origin, now() + 2) end
  end
  return {tostring(math.max(wait, 0)), probe_at and 1 or 0}
end

function operations.release(site, ticket)
  put('ZREM', requests, site .. ' ' .. ticket)
end

function operations.pause(site, seconds)
  local field = 'paused ' .. site
  put('HSET', paces, field, math.max(tonumber(call('HGET', paces, field)) or 0, now() + seconds))
end

function operations.report(origin, cooldown)
  if cooldown == '' then return put('HDEL', paces, 'probe ' .. origin) end
  put('HSET', paces, 'probe ' .. origin, now() + cooldown)
end

local results = each_call(function(name, ...) return operations[name](...) or 0 end)
send_all()
return results
