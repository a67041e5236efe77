-- The database of a bicycle rental, which the Spark, dbt and Airflow examples share.
create schema app;
create table app.riders (rider_id integer, phone text, district text);
insert into app.riders values
  (1, '555-0101', 'north'),
  (2, '555-0102', 'south'),
  (3, '555-0103', 'north'),
  (4, '555-0104', 'south');

-- Spark fills this.
create schema loaded;
create table loaded.trips (trip_id integer, rider_id integer, district text, fare double precision, day text);

-- Airflow fills these.
create schema reports;
create table reports.north (district text, takings double precision);
create table reports.south (district text, takings double precision);
create table reports.city (district text, takings double precision);
create table reports.best_riders (phone text, spent double precision);
