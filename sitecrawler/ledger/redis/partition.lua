-- The operations on one partition's records, as ledger/protocols.py specifies them.
-- This script follows batch.lua. leases.py explains the queues.
local meta, urls, order, queued, unread, due, groups, claims, items, links, html, dictionaries = unpack(KEYS)
local ID, URL, OUTCOME, REASON, GROUP, DEPTH, REFERRER = 1, 2, 3, 4, 5, 6, 7
local RANK, PENALTY, DUE, LINKED, COUNTED, FACTS, PURPOSE = 8, 9, 10, 11, 12, 13, 14

local index_of = {queued = queued, unread = unread, waiting = due, leased = due}
local source_of = {[queued] = 'queued', [unread] = 'unread', [due] = 'waiting'}
local taken = {undecided = true, page = true, variant = true, duplicate = true, callback = true, leased = true}
-- The size of each of these is kept in meta, to notice when one is evicted.
local counted = {claims = claims, item = items, links = links, html = html, dictionaries = dictionaries}

-- The numbers that most pages change are read ahead, so that one command can write them all.
local numbers = open(meta, {
  'changes', 'claims', 'item', 'links', 'html', '["queued","",""]', '["leased","",""]', '["page","",""]'
})
local changes, known, heads = {}, {}, {}

local function change(field, by)
  changes[field] = (changes[field] or 0) + by
end

local function write_numbers()
  local emptied = {}
  for field, by in pairs(changes) do
    if by ~= 0 then
      local number = numbers[field] and numbers[field] + by
      if number then
        numbers[field] = number
        put('HSET', meta, field, string.format('%d', number))
      end
      if (number or redis.call('HINCRBY', meta, field, by)) == 0 then table.insert(emptied, field) end
    end
  end
  for _, field in ipairs(emptied) do put('HDEL', meta, field) end
  changes = {}
end

local function texts_of(ids)
  local texts = {}
  for first = 1, #ids, WIDEST do
    local found = call('HMGET', urls, unpack(ids, first, math.min(#ids, first + WIDEST - 1)))
    for _, text in ipairs(found) do texts[#texts + 1] = text end
  end
  return texts
end

-- Loads rows into `known`, with false for each that does not exist. Takes ids or rows.
local function read(wanted)
  local ids = {}
  for _, each in ipairs(wanted) do
    local id = type(each) == 'table' and each[ID] or each
    if known[id] == nil then ids[#ids + 1] = id end
  end
  for place, text in ipairs(texts_of(ids)) do known[ids[place]] = text and cjson.decode(text) end
  return wanted
end

local function row_of(id)
  read({id})
  return known[id]
end

local function save(row)
  local text = cjson.encode(row)
  known[row[ID]] = row
  put('HSET', urls, row[ID], text)
  return text
end

local function count(row, by)
  change(cjson.encode({row[OUTCOME], row[REASON], row[GROUP]}), by)
end

local function add(name, field, value)
  local added = call('HSETNX', counted[name], field, value)
  change(name, added)
  return added == 1
end

local function withdraw(id)
  for _, name in ipairs({'item', 'links', 'html'}) do change(name, -call('HDEL', counted[name], id)) end
end

local function line_up(index, score, id)
  put('ZADD', index, score, id)
  heads[index] = heads[index] or {score = score}
  heads[index].score = math.min(heads[index].score, score)
end

local function saw_head(index, score)
  heads[index] = {score = tonumber(score) or math.huge, is_exact = true}
end

-- The states in which it still matters that the site lists a URL, and the penalties that say so.
local open_to_listing = {waiting = true, leased = true, undecided = true, variant = true}
local function is_listed(row) return row[PENALTY] == 0 or row[PENALTY] == 1 end

local function is_queued_in_a_group(outcome, group)
  return group ~= '' and (outcome == 'queued' or outcome == 'unread')
end

-- Returns the sorted set from which such an entry is leased, unless it is leased from its group.
local function index_for(outcome, group)
  return not is_queued_in_a_group(outcome, group) and index_of[outcome]
end

-- A group's members are sorted as text, so a rank is given as 16 digits, with no sign.
local function as_text(rank)
  return string.format('%016.0f', math.min(rank, 1e15) + 1e15)
end

local function member_of(row)
  local rank = is_queued_in_a_group(row[OUTCOME], row[GROUP]) and as_text(row[RANK]) or ''
  return row[GROUP] .. '\0' .. rank .. row[ID]
end

-- Stores a row in place of `old`. A waiting or leased row falls due in row[DUE] seconds.
local function write(row, old)
  local id, index = row[ID], index_for(row[OUTCOME], row[GROUP])
  if old then
    row[LINKED] = math.max(row[LINKED], old[LINKED])
    row[COUNTED] = math.max(row[COUNTED], old[COUNTED])
    if open_to_listing[row[OUTCOME]] and is_listed(old) then
      row[PENALTY] = math.min(row[PENALTY], old[PENALTY])
    end
    count(old, -1)
    local old_index = index_for(old[OUTCOME], old[GROUP])
    local is_due_again = index_of[row[OUTCOME]] and not index_of[old[OUTCOME]]
    -- A URL that is to be fetched again loses the items that its errback yielded.
    if is_due_again and old[COUNTED] == 1 and not open_to_listing[old[OUTCOME]] then withdraw(id) end
    if old_index and old_index ~= index then put('ZREM', old_index, id) end
    if old[GROUP] ~= '' then put('ZREM', groups, member_of(old)) end
  else
    put('RPUSH', order, id)
  end
  count(row, 1)
  change('changes', 1)
  if index then line_up(index, index == due and now() + row[DUE] or row[RANK], id) end
  if row[GROUP] ~= '' then put('ZADD', groups, 0, member_of(row)) end
  row[DUE] = 0
  return save(row)
end

-- Stores the given dictionaries, and returns whether all are present. Takes keys, each followed by
-- its dictionary, or by '' if the caller expects it to be stored already. Records are written in
-- the same script, so a lost write cannot separate them from their dictionaries.
local function has_dictionaries(...)
  local given = {...}
  for place = 1, #given, 2 do
    local key, body = given[place], given[place + 1]
    if body ~= '' then
      add('dictionaries', key, body)
    elseif call('HEXISTS', dictionaries, key) == 0 then
      return false
    end
  end
  return true
end
local NEEDS_DICTIONARIES = -1

local function unfetched(row)
  return row[OUTCOME] == 'queued' or (row[OUTCOME] == 'skipped' and row[PENALTY] > 0)
end

local operations = {}

function operations.enqueue(rows)
  for _, found in ipairs(read(cjson.decode(rows))) do
    local old = known[found[ID]]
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
    elseif open_to_listing[old[OUTCOME]] and found[OUTCOME] == 'queued' and is_listed(found) and found[PENALTY] < old[PENALTY] then
      old[LINKED], old[PENALTY] = math.max(found[LINKED], old[LINKED]), found[PENALTY]
      save(old)
    elseif found[LINKED] > old[LINKED] then
      old[LINKED] = 1
      save(old)
    end
  end
end

local function lease_all(ids, seconds)
  local leased = {}
  for _, id in ipairs(read(ids)) do
    local old = known[id] or error('VANISHED')
    local row = {unpack(old)}
    row[OUTCOME], row[DUE] = 'leased', tonumber(seconds)
    if is_queued_in_a_group(old[OUTCOME], old[GROUP]) then row[GROUP] = '' end
    table.insert(leased, write(row, old))
  end
  return leased
end

function operations.lease(source, wanted, max_rank, seconds)
  local index, ids = index_of[source], {}
  local bound = index == due and now() or tonumber(max_rank) or math.huge
  local first = call('ZRANGE', index, 0, wanted, 'WITHSCORES') -- one more, which is the next head
  while #ids < math.min(wanted, #first / 2) and tonumber(first[2 * #ids + 2]) <= bound do
    table.insert(ids, first[2 * #ids + 1])
  end
  saw_head(index, first[2 * #ids + 2])
  return lease_all(ids, seconds)
end

function operations.lease_from(group, wanted, max_rank, seconds)
  local from = '(' .. group .. '\0'
  local to = from .. as_text((tonumber(max_rank) or math.huge) + 1)
  local ids = call('ZRANGEBYLEX', groups, from, to, 'LIMIT', 0, wanted)
  for place, member in ipairs(ids) do ids[place] = string.sub(member, #to) end
  return lease_all(ids, seconds)
end

function operations.renew(ids, seconds)
  for _, id in ipairs(read(cjson.decode(ids))) do
    if known[id] and known[id][OUTCOME] == 'leased' then put('ZADD', due, now() + seconds, id) end
  end
end

function operations.adopt(text, force)
  local row = cjson.decode(text)
  local old = row_of(row[ID])
  if old and not unfetched(old) then
    if force ~= '1' or taken[old[OUTCOME]] then
      return {0, cjson.encode(old)}
    end
  end
  if old then row[DEPTH] = math.min(row[DEPTH], old[DEPTH]) end
  return {1, write(row, old)}
end

function operations.commit(text, item, page_links, page_html, ...)
  local row = cjson.decode(text)
  local old = row_of(row[ID])
  if not old then return 0 end
  if old[OUTCOME] ~= 'leased' and old[OUTCOME] ~= 'waiting' then
    -- Accept a repeat of the same commit, sent after a lost reply. Refuse any other as too late.
    return (old[OUTCOME] == row[OUTCOME] and old[FACTS] == row[FACTS]) and 1 or 0
  end
  if not has_dictionaries(...) then return NEEDS_DICTIONARIES end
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
  for _, row in ipairs(read(cjson.decode(rows))) do
    local old = known[row[ID]]
    if old and old[OUTCOME] == expected then
      local was_read = expected == 'page' or expected == 'duplicate' or expected == 'variant'
      if was_read and row[OUTCOME] == 'skipped' then withdraw(row[ID]) end
      write(row, old)
      revised = revised + 1
    end
  end
  return revised
end

function operations.replace(text, item, page_links, page_html, ...)
  if not has_dictionaries(...) then return NEEDS_DICTIONARIES end
  local row = cjson.decode(text)
  write(row, row_of(row[ID]))
  withdraw(row[ID])
  for name, value in pairs({item = item, links = page_links, html = page_html}) do
    if value ~= '' then add(name, row[ID], value) end
  end
end

function operations.claim(digest, id)
  if add('claims', digest, id) then return id end
  return call('HGET', claims, digest)
end

function operations.get(id)
  return call('HGET', urls, id) or ''
end

function operations.content(id)
  local parts = {}
  for place, key in ipairs({items, links, html}) do parts[place] = call('HGET', key, id) or '' end
  return parts
end

function operations.dictionary(key)
  return call('HGET', dictionaries, key) or ''
end

function operations.amend(id, page_links, ...)
  if call('HEXISTS', links, id) == 0 then return end
  if not has_dictionaries(...) then return NEEDS_DICTIONARIES end
  put('HSET', links, id, page_links)
end

local function all_of(ids)
  local texts = texts_of(ids)
  for _, text in ipairs(texts) do
    if not text then error('VANISHED') end
  end
  return texts
end

function operations.entries(start, limit)
  return all_of(call('LRANGE', order, start, start + limit - 1))
end

function operations.in_group(group, after, limit)
  local from, to = '(' .. group .. '\0' .. after, '(' .. group .. '\1'
  local ids = call('ZRANGEBYLEX', groups, from, to, 'LIMIT', 0, limit)
  for place, member in ipairs(ids) do ids[place] = string.sub(member, #group + 2) end
  return all_of(ids)
end

-- Returns the counts. With `checks`, also verifies each key's size, since Redis evicts single keys.
function operations.tally(checks)
  write_numbers()
  local fields, sizes = call('HGETALL', meta), {}
  local function expect(key, size) sizes[key] = (sizes[key] or 0) + size end
  for place = 1, #fields, 2 do
    local field, size = fields[place], fields[place + 1]
    if counted[field] then
      expect(counted[field], size)
    elseif string.sub(field, 1, 1) == '[' then
      local outcome, _, group = unpack(cjson.decode(field))
      expect(urls, size)
      expect(order, size)
      if index_for(outcome, group) then expect(index_of[outcome], size) end
      if group ~= '' then expect(groups, size) end
    end
  end
  local measures = {[order] = 'LLEN', [queued] = 'ZCARD', [unread] = 'ZCARD', [due] = 'ZCARD', [groups] = 'ZCARD'}
  for key, size in pairs(checks == '1' and sizes or {}) do
    if call(measures[key] or 'HLEN', key) < size then error('VANISHED') end
  end
  for index in pairs(source_of) do
    saw_head(index, sizes[index] and call('ZRANGE', index, 0, 0, 'WITHSCORES')[2])
  end
  return fields
end

-- Each reply also has the queue heads that the call saw, so that workers know where to lease from.
-- A head that is not exact is the lowest that the call added.
local results = each_call(function(name, ...)
  heads = {}
  local reply = {operations[name](...) or 0}
  for index, head in pairs(heads) do
    local score = index == due and head.score < math.huge and head.score - now() or head.score
    table.insert(reply, string.format('%s %.17g %d', source_of[index], score, head.is_exact and 1 or 0))
  end
  return reply
end)
write_numbers()
send_all()
return results
