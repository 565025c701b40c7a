-- The purchases that loads added or undone since the last build can have changed.
-- Only these are worked out again, each from all of its events.
select purchase_id from changed_purchase
union
select purchase_id from changed_purchase_extra_info
union
select purchase_id from purchases_of_changed_items;
