create database dagster;
create database state;
create database warehouse;
