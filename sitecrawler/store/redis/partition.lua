-- One partition of the ledger. ARGV is the crawl's token, an operation and its arguments.
local meta, urls, order, queued, unread, due, groups, claims, items, links, html = unpack(KEYS)
local ID, URL, OUTCOME, REASON, GROUP, DEPTH, REFERRER = 1, 2, 3, 4, 5, 6, 7
local RANK, PENALTY, DUE, LINKED, COUNTED, FACTS, PURPOSE = 8, 9, 10, 11, 12, 13, 14

if redis.call('HGET', meta, 'token') ~= ARGV[1] then
  return redis.error_reply('VANISHED')
end
local clock = redis.call('TIME')
local now = clock[1] + clock[2] / 1e6
local index_of = {queued = queued, unread = unread, waiting = due, leased = due}
local taken = {undecided = true, page = true, variant = true, duplicate = true, callback = true, leased = true}
local counts = {}

local function read(id)
  local text = redis.call('HGET', urls, id)
  return text and cjson.decode(text)
end

local function count(row, change)
  local field = cjson.encode({row[OUTCOME], row[REASON], row[GROUP]})
  counts[field] = (counts[field] or 0) + change
end

-- The size of each of these is kept in meta, to notice when one is evicted.
local counted = {claims = claims, item = items, links = links, html = html}

local function withdraw(id)
  for _, name in ipairs({'item', 'links', 'html'}) do
    if redis.call('HDEL', counted[name], id) == 1 then redis.call('HINCRBY', meta, name, -1) end
  end
end

-- Stores a row in place of `old`. A waiting or leased row falls due in row[DUE] seconds.
local function write(row, old)
  local id, index = row[ID], index_of[row[OUTCOME]]
  if old then
    row[LINKED] = math.max(row[LINKED], old[LINKED])
    row[COUNTED] = math.max(row[COUNTED], old[COUNTED])
    count(old, -1)
    local old_index = index_of[old[OUTCOME]]
    -- A URL that gets another turn gives up what its errback yielded.
    if index and not old_index and old[COUNTED] == 1 and old[OUTCOME] ~= 'undecided' then withdraw(id) end
    if old_index and old_index ~= index then redis.call('ZREM', old_index, id) end
    if old[GROUP] ~= '' then redis.call('ZREM', groups, old[GROUP] .. '\0' .. id) end
  else
    redis.call('RPUSH', order, id)
  end
  count(row, 1)
  if index then redis.call('ZADD', index, index == due and now + row[DUE] or row[RANK], id) end
  if row[GROUP] ~= '' then redis.call('ZADD', groups, 0, row[GROUP] .. '\0' .. id) end
  row[DUE] = 0
  local text = cjson.encode(row)
  redis.call('HSET', urls, id, text)
  return text
end

local function add(name, field, value)
  return redis.call('HSETNX', counted[name], field, value) == 1 and redis.call('HINCRBY', meta, name, 1)
end

local function unfetched(row)
  return row[OUTCOME] == 'queued' or (row[OUTCOME] == 'skipped' and row[PENALTY] > 0)
end

local operations = {}

function operations.enqueue(rows)
  for _, found in ipairs(cjson.decode(rows)) do
    local old = read(found[ID])
    if not old then
      write(found)
    elseif (unfetched(old) or old[REASON] == 'not_html' and found[PENALTY] < 0) and (found[PENALTY] < old[PENALTY] or found[DEPTH] < old[DEPTH]) then
      local row = {unpack(old)}
      row[LINKED] = found[LINKED]
      if found[DEPTH] < old[DEPTH] then
        row[DEPTH], row[REFERRER] = found[DEPTH], found[REFERRER]
      end
      if found[PENALTY] < old[PENALTY] then
        for _, field in ipairs({URL, RANK, OUTCOME, REASON, GROUP, FACTS, PURPOSE, PENALTY}) do
          row[field] = found[field]
        end
      end
      write(row, old)
    elseif found[LINKED] > old[LINKED] then
      old[LINKED] = 1
      redis.call('HSET', urls, old[ID], cjson.encode(old))
    end
  end
  return 0
end

function operations.lease(source, wanted, max_rank, seconds)
  local bound = source == 'waiting' and now or max_rank
  local leased = {}
  for _, id in ipairs(redis.call('ZRANGEBYSCORE', index_of[source], '-inf', bound, 'LIMIT', 0, wanted)) do
    local old = read(id) or error('VANISHED')
    local row = {unpack(old)}
    row[OUTCOME], row[DUE] = 'leased', tonumber(seconds)
    table.insert(leased, write(row, old))
  end
  return leased
end

function operations.renew(ids, seconds)
  for _, id in ipairs(cjson.decode(ids)) do
    local row = read(id)
    if row and row[OUTCOME] == 'leased' then redis.call('ZADD', due, now + seconds, id) end
  end
  return 0
end

function operations.adopt(text, force)
  local row = cjson.decode(text)
  local old = read(row[ID])
  if old and not unfetched(old) then
    if force ~= '1' or taken[old[OUTCOME]] then
      return {0, cjson.encode(old)}
    end
  end
  if old then row[DEPTH] = math.min(row[DEPTH], old[DEPTH]) end
  return {1, write(row, old)}
end

function operations.commit(text, item, page_links, page_html)
  local row = cjson.decode(text)
  local old = read(row[ID])
  if not old then return 0 end
  if old[OUTCOME] ~= 'leased' and old[OUTCOME] ~= 'waiting' then
    -- The same call again, after a lost reply, is no late acknowledgement.
    return (old[OUTCOME] == row[OUTCOME] and old[FACTS] == row[FACTS]) and 1 or 0
  end
  write(row, old)
  local function is_held(each) return string.find(each[FACTS], '"held":', 1, true) end
  local starts_over = row[OUTCOME] == 'waiting' and not is_held(row)
  if is_held(old) and (page_links ~= '' or starts_over) then withdraw(row[ID]) end
  for name, value in pairs({item = item, links = page_links, html = page_html}) do
    if value ~= '' then add(name, row[ID], value) end
  end
  return 1
end

function operations.revise(rows, expected)
  local revised = 0
  for _, row in ipairs(cjson.decode(rows)) do
    local old = read(row[ID])
    if old and old[OUTCOME] == expected then
      write(row, old)
      revised = revised + 1
    end
  end
  return revised
end

function operations.claim(digest, id)
  if add('claims', digest, id) then return id end
  return redis.call('HGET', claims, digest)
end

function operations.get(id)
  return redis.call('HGET', urls, id) or ''
end

function operations.content(id)
  local parts = {}
  for place, key in ipairs({items, links, html}) do parts[place] = redis.call('HGET', key, id) or '' end
  return parts
end

function operations.amend(id, page_links)
  return redis.call('HEXISTS', links, id) == 1 and redis.call('HSET', links, id, page_links) or 0
end

function operations.entries(start, limit)
  local rows = {}
  for _, id in ipairs(redis.call('LRANGE', order, start, start + limit - 1)) do
    table.insert(rows, redis.call('HGET', urls, id) or error('VANISHED'))
  end
  return rows
end

function operations.in_group(group, after, limit)
  local rows = {}
  local from, to = '(' .. group .. '\0' .. after, '(' .. group .. '\1'
  for _, member in ipairs(redis.call('ZRANGEBYLEX', groups, from, to, 'LIMIT', 0, limit)) do
    table.insert(rows, redis.call('HGET', urls, string.sub(member, #group + 2)) or error('VANISHED'))
  end
  return rows
end

-- Also checks that every key holds as much as meta says, since eviction takes keys one by one.
function operations.tally()
  local fields, sizes = redis.call('HGETALL', meta), {}
  local function expect(key, size) sizes[key] = (sizes[key] or 0) + size end
  for place = 1, #fields, 2 do
    local field, size = fields[place], fields[place + 1]
    if counted[field] then
      expect(counted[field], size)
    elseif string.sub(field, 1, 1) == '[' then
      local outcome, _, group = unpack(cjson.decode(field))
      expect(urls, size)
      expect(order, size)
      if index_of[outcome] then expect(index_of[outcome], size) end
      if group ~= '' then expect(groups, size) end
    end
  end
  local measures = {[order] = 'LLEN', [queued] = 'ZCARD', [unread] = 'ZCARD', [due] = 'ZCARD', [groups] = 'ZCARD'}
  for key, size in pairs(sizes) do
    if redis.call(measures[key] or 'HLEN', key) < size then error('VANISHED') end
  end
  return fields
end

local operation = ARGV[2]
local result = operations[operation](unpack(ARGV, 3))
if next(counts) then
  for field, change in pairs(counts) do
    if change ~= 0 and redis.call('HINCRBY', meta, field, change) == 0 then
      redis.call('HDEL', meta, field)
    end
  end
  redis.call('HINCRBY', meta, 'changes', 1)
end

-- With the result come the heads of the queues, so that workers know where to lease from.
local function head(index, origin)
  local first = redis.call('ZRANGE', index, 0, 0, 'WITHSCORES')[2]
  return first and tostring(first - origin) or 'inf'
end
if not next(counts) and operation ~= 'lease' and operation ~= 'tally' then return {result} end
return {result, head(queued, 0), head(unread, 0), head(due, now)}
