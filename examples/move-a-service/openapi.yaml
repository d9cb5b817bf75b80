openapi: 3.0.3
info: {title: Stock, version: "1"}
servers:
  - url: https://stock.example
paths:
  /items:
    get:
      parameters:
        - {name: limit, in: query, schema: {type: integer, minimum: 0, maximum: 100}}
      responses:
        200:
          description: The oldest items.
          content:
            application/json:
              schema:
                type: object
                properties:
                  items: {type: array, items: {$ref: "#/components/schemas/Item"}}
                  total: {type: integer}
    post:
      requestBody: {$ref: "#/components/requestBodies/Draft"}
      responses:
        201:
          description: The new item.
          headers:
            Location: {schema: {type: string}}
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Item"}
  /items/{item_id}:
    parameters:
      - {name: item_id, in: path, required: true, schema: {type: string, format: uuid}}
    get:
      responses:
        200: {$ref: "#/components/responses/Item"}
        404: {description: No such item.}
    put:
      requestBody: {$ref: "#/components/requestBodies/Draft"}
      responses:
        200: {$ref: "#/components/responses/Item"}
        404: {description: No such item.}
    delete:
      responses:
        204: {description: It is gone.}
        404: {description: No such item.}
components:
  requestBodies:
    Draft:
      required: true
      content:
        application/json:
          schema:
            type: object
            required: [name]
            additionalProperties: false
            properties:
              name: {type: string, minLength: 1, maxLength: 40}
              quantity: {type: integer, minimum: 0, maximum: 1000}
  responses:
    Item:
      description: The item.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Item"}
  schemas:
    Item:
      type: object
      required: [id, name, quantity, created]
      properties:
        id: {type: string, format: uuid}
        name: {type: string}
        quantity: {type: integer}
        created: {type: string, format: date-time}
