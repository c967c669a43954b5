-- Helpers that precede partition.lua and common.lua, to run a batch of calls with few commands.
-- ARGV is the crawl's token and, for each call, an operation, a count and that many arguments.

local WIDEST = 1000 -- the most arguments of one command, since Lua can unpack only so many
local pending, moment = {}, nil

local function now()
  if not moment then
    local clock = redis.call('TIME')
    moment = clock[1] + clock[2] / 1e6
  end
  return moment
end

local function send(key)
  local command = pending[key]
  pending[key] = nil
  if command then redis.call(unpack(command)) end
end

-- Buffers a variadic write whose reply is not needed. Consecutive ones on a key become one command.
local function put(name, key, ...)
  local command = pending[key]
  if not command or command[1] ~= name or #command > WIDEST then
    send(key)
    command = {name, key}
    pending[key] = command
  end
  for _, argument in ipairs({...}) do command[#command + 1] = argument end
end

-- Runs a command at once, after the buffered write to its key.
local function call(name, key, ...)
  send(key)
  return redis.call(name, key, ...)
end

-- Checks that the crawl is still there, and reads some of its numbers with the same command.
local function open(meta, fields)
  local values, numbers = redis.call('HMGET', meta, 'token', unpack(fields)), {}
  if values[1] ~= ARGV[1] then error('VANISHED') end
  for place, field in ipairs(fields) do numbers[field] = tonumber(values[place + 1]) or 0 end
  return numbers
end

local function each_call(perform)
  local results, place = {}, 2
  while ARGV[place] do
    local last = place + 1 + ARGV[place + 1]
    results[#results + 1] = perform(ARGV[place], unpack(ARGV, place + 2, last))
    place = last + 1
  end
  return results
end

local function send_all()
  for key in pairs(pending) do send(key) end
end
