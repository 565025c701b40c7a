-- What was done to the changed cells of column $1, which is compared in form $2. The first cause that fits a cell is its cause.
with cells as not materialized (
    select
        source_value as was,
        target_value as now,
        $2 in ('text', 'trimmed') as is_text,
        if($2 in ('date', 'timestamp'), epoch_us(try_cast(now as timestamp)) - epoch_us(try_cast(was as timestamp)), null) as shift,
        if($2 in ('number', 'real'), try_cast(was as double), null) as was_number,
        if($2 in ('number', 'real'), try_cast(now as double), null) as now_number
    from differences
    where "column" = $1
),

-- Trailing zeros are not spelled, so it takes the whole column to tell how many places it keeps.
kept as (
    select max(length(regexp_extract(now, '\.([0-9]+)$', 1))) as places from cells
),

explained as (
    select case
        when was is null then ['defaulted', now]
        when now is null then ['nulled', '']
        when is_text and now = rtrim(was) then ['trimmed', 'trailing']
        when is_text and now = ltrim(was) then ['trimmed', 'leading']
        when is_text and now = trim(was) then ['trimmed', 'leading and a trailing']
        when is_text and trim(now) = trim(was) then ['padded', '']
        when is_text and starts_with(was, now) and now <> '' then ['truncated', length(now)::varchar]
        when is_text and lower(was) = lower(now) then ['recased', '']
        when is_text and nfc_normalize(was) = nfc_normalize(now) then ['re-encoded', 'another Unicode normal form']
        when is_text and strip_accents(was) = now then ['re-encoded', 'accents were dropped']
        -- Text with all its ASCII in place, and the marks of a wrong encoding where the rest was.
        when is_text and strlen(was) > length(was)
            and regexp_replace(was, '[^\x00-\x7f]|\?', '', 'g') = regexp_replace(now, '[^\x00-\x7f]|\?', '', 'g')
            then case
                when regexp_matches(now, '[\x{c2}-\x{f4}][^\x00-\x7f]') and length(now) > length(was)
                    then ['re-encoded', 'UTF-8 was read as Latin-1']
                when regexp_matches(now, '[?\x{fffd}]') or strlen(now) = length(now)
                    then ['re-encoded', 'characters were replaced or dropped']
            end
        when length(now) = 10 and shift between -86400e6 and 0 and starts_with(was, now) then ['time cut', 'the day']
        when shift <> 0 and shift % (15 * 60 * 1000000) = 0 and abs(shift) <= 26 * 3600e6
            then ['shifted', printf('%+g', shift / 3600e6)]
        when abs(shift) <= 1e6 and length(now) < length(was)
            then ['time cut', if(places = 0, 'whole seconds', places || ' digits of a second')]
        when length(regexp_extract(was, '\.([0-9]+)$', 1)) > places and abs(now_number - was_number) < pow(10, -places)
            then ['rounded', places::varchar]
        when try_cast(was_number as float) = try_cast(now_number as float) and length(regexp_replace(was, '[^0-9]', '', 'g')) > 15
            then ['floated', '']
        when was_number <> 0 and now_number / was_number > 0 and trim(replace(was, '.', ''), '-0') = trim(replace(now, '.', ''), '-0')
            then ['scaled', printf('%g', now_number / was_number)]
    end as cause
    from cells, kept
)

select cause[1], cause[2], count(*) as cells
from explained
where cause is not null
group by all
having cells >= $3 or cause[2] = '' or cause[1] in ('trimmed', 're-encoded')
order by cells desc, 1, 2
