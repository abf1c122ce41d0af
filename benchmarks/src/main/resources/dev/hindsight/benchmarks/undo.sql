-- A twin that logs as much as the captured table does.
create table twin (like orders including all);
alter table twin replica identity full;
