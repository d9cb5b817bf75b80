CREATE TABLE item (id INTEGER PRIMARY KEY, name TEXT, price DOUBLE PRECISION, stock INTEGER);
CREATE TABLE sale (id INTEGER PRIMARY KEY, item INTEGER, buyer TEXT, amount INTEGER);

INSERT INTO item VALUES (1, 'apple', 0.5, 10), (2, 'Banana', 2.25, 0), (3, 'café', NULL, -3), (4, NULL, 2.25, NULL), (5, '', -1.5, 10);
INSERT INTO sale VALUES (1, 1, 'ann', 3), (2, 1, 'Bob', 3), (3, 3, 'ann', -1), (4, NULL, '10', 0), (5, 9, NULL, NULL);
