"""The queries of PostgreSQL's catalog, which every account may read."""

TABLE = """
    select c.oid, nspname, relkind in ('v', 'm', 'f'), current_setting('server_encoding'),
        relkind = 'r' and exists (select from pg_inherits where inhparent = c.oid)
    from pg_class c join pg_namespace n on n.oid = relnamespace
    where relname = %s and nspname = coalesce(%s, current_schema())
"""
# A column has the NOT NULL, the default and the checks of each domain that its type is made from.
_TYPED = """
    with recursive typed as (
        select attnum, atttypid as type_id, atttypmod as modifier, attnotnull as required, null::text as fallback
        from pg_attribute where attrelid = %s::oid and attnum > 0 and not attisdropped
        union all
        select attnum, typbasetype, typtypmod, required or typnotnull,
            coalesce(fallback, pg_get_expr(typdefaultbin, 0) collate "default")
        from typed join pg_type on oid = type_id where typtype = 'd'
    )
"""
COLUMNS = f"""{_TYPED}
    select attname, format_type(atttypid, atttypmod), format_type(type_id, modifier), not required,
        coalesce(pg_get_expr(adbin, adrelid), fallback), attgenerated <> '', attidentity::text,
        (select array_agg(enumlabel::text order by enumsortorder) from pg_enum where enumtypid in (t.oid, t.typelem)),
        collname, collisdeterministic,
        coalesce(to_jsonb(l) ->> 'colllocale', to_jsonb(l) ->> 'colliculocale', to_jsonb(l) ->> 'collcollate'),
        (select min(s.seqrelid) from pg_sequence s join pg_depend p on
            (p.classid = 'pg_attrdef'::regclass and p.objid = d.oid
                and p.refclassid = 'pg_class'::regclass and p.refobjid = s.seqrelid)
            or (p.classid = 'pg_class'::regclass and p.objid = s.seqrelid and p.deptype = 'i'
                and p.refobjid = attrelid and p.refobjsubid = a.attnum))
    from typed join pg_type t on t.oid = type_id and typtype <> 'd'
    join pg_attribute a on attrelid = %s::oid and a.attnum = typed.attnum
    left join pg_attrdef d on adrelid = attrelid and adnum = a.attnum
    left join pg_collation l on l.oid = attcollation
    order by a.attnum
"""
CHECKS = f"""{_TYPED}
    select conname, pg_get_expr(conbin, 0), attname
    from typed join pg_constraint on contypid = type_id and contype = 'c'
    join pg_attribute a on attrelid = %s::oid and a.attnum = typed.attnum
    union all
    select conname, pg_get_expr(conbin, conrelid), null from pg_constraint c
    where conrelid = %s::oid and contype = 'c' and to_jsonb(c) ->> 'conenforced' is distinct from 'false'
    order by 1, 3
"""
INDEXES = """
    select relname, array(
            select coalesce(attname::text, pg_get_indexdef(indexrelid, place, true))
            from generate_series(1, indnkeyatts) place
            left join pg_attribute on attrelid = indrelid and attnum = indkey[place - 1] order by place
        ),
        indisunique, indisprimary, pg_get_expr(indpred, indrelid), amname,
        coalesce((to_jsonb(i) ->> 'indnullsnotdistinct')::boolean, false), pg_get_indexdef(indexrelid),
        (select pg_get_constraintdef(oid) from pg_constraint where conindid = indexrelid and contype = 'x')
    from pg_index i join pg_class c on c.oid = indexrelid join pg_am m on m.oid = relam
    where indrelid = %s::oid and indisvalid order by indisprimary desc, relname
"""
_NAMES = """array(
    select attname::text from unnest({keys}) with ordinality as part (number, place)
    join pg_attribute on attrelid = {table} and attnum = number order by place
)"""
FOREIGN_KEYS = f"""
    select conname, cn.nspname, child.relname, {_NAMES.format(keys="conkey", table="conrelid")},
        pn.nspname, parent.relname, {_NAMES.format(keys="confkey", table="confrelid")},
        confdeltype::text, confupdtype::text, pg_get_constraintdef(k.oid)
    from pg_constraint k
    join pg_class child on child.oid = conrelid join pg_namespace cn on cn.oid = child.relnamespace
    join pg_class parent on parent.oid = confrelid join pg_namespace pn on pn.oid = parent.relnamespace
    where contype = 'f' and {{end}} = %s::oid and to_jsonb(k) ->> 'conenforced' is distinct from 'false'
        and not exists (select from pg_constraint above where above.oid = k.conparentid and above.{{end}} = k.{{end}})
        and not exists (select from pg_trigger where tgconstraint = k.oid and tgenabled in ('D', 'R'))
    order by 2, 3, 1
"""
TRIGGERS = """
    select tgname, nspname, relname, tgtype, pg_get_triggerdef(t.oid), tgenabled = 'A', prosrc
    from pg_trigger t join pg_class c on c.oid = tgrelid join pg_namespace n on n.oid = relnamespace
    join pg_proc p on p.oid = tgfoid
    where not tgisinternal and tgenabled in ('O', 'A')
        and (tgrelid = %s::oid or tgrelid in (select relid from pg_partition_tree(%s::oid::regclass)))
    order by relispartition, relname, tgname
"""
RULES = """
    select rulename, ev_type::text, is_instead, ev_enabled = 'A', pg_get_ruledef(oid) from pg_rewrite
    where ev_class = %s::oid and ev_type <> '1' and ev_enabled in ('O', 'A') order by 1
"""
_PARTITIONS = (
    "select relid, relname from pg_partition_tree(%s::oid::regclass) join pg_class on oid = relid where level > 0"
)
PARTITIONS = f"{_PARTITIONS} order by 2"
PARTITION_CONSTRAINTS = f"""
    with part as ({_PARTITIONS})
    select case contype when 'c' then 'check_constraints' else 'foreign_keys' end, relname, conname,
        pg_get_constraintdef(oid), coninhcount = 0 and conparentid = 0
    from part join pg_constraint on conrelid = relid where contype in ('c', 'f')
    union all
    select case when indisunique or indisexclusion then 'unique_constraints' else 'indexes' end, part.relname, c.relname,
        substring(pg_get_indexdef(indexrelid) from ' USING (.*)'), not relispartition
    from part join pg_index on indrelid = relid join pg_class c on c.oid = indexrelid where indisvalid
    order by 2, 3
"""
SEQUENCE = """
    select nspname, relname, seqincrement,
        case when seqcycle then null when seqincrement > 0 then seqmax else seqmin end,
        has_sequence_privilege(c.oid, 'select') and has_schema_privilege(n.oid, 'usage'),
        case when has_sequence_privilege(c.oid, 'usage') then pg_sequence_last_value(c.oid) end
    from pg_sequence join pg_class c on c.oid = seqrelid join pg_namespace n on n.oid = relnamespace
    where seqrelid = %s::oid
"""
# Neither an extension's own object, nor one that was made as a part of another.
_IS_OWN = (
    "not exists (select from pg_depend where classid = '{}'::regclass and objid = o.oid and deptype in ('e', 'i'))"
)
SCHEMAS = f"""
    select nspname from pg_namespace o
    where nspname !~ '^pg_' and nspname <> 'information_schema' and {_IS_OWN.format("pg_namespace")} order by 1
"""
# In the order of their making, so that a view comes after those that it reads.
VIEWS = f"""
    select relname, relkind = 'm', relispopulated, pg_get_viewdef(o.oid)
    from pg_class o join pg_namespace n on n.oid = relnamespace
    where nspname = %s and relkind in ('v', 'm') and {_IS_OWN.format("pg_class")} order by o.oid
"""
ROUTINES = f"""
    select proname, prokind::text, oidvectortypes(proargtypes), prorettype = 'trigger'::regtype,
        case when prokind <> 'a' then pg_get_functiondef(o.oid) end
    from pg_proc o join pg_namespace n on n.oid = pronamespace
    where nspname = %s and {_IS_OWN.format("pg_proc")} order by 1, 3
"""
SEQUENCES = rf"""
    select o.oid from pg_class o join pg_namespace n on n.oid = relnamespace
    where nspname = %s and relkind = 'S' and {_IS_OWN.format("pg_class")} and not exists (
        select from pg_depend join pg_attrdef d on classid = 'pg_attrdef'::regclass and objid = d.oid
        where refclassid = 'pg_class'::regclass and refobjid = o.oid and pg_get_expr(adbin, adrelid) ~ %s
    ) order by relname
"""
