const main = document.querySelector("[data-spec]");
// Without a null validatorUrl, Swagger UI would send the document's address to swagger.io.
SwaggerUIBundle({ url: main.dataset.spec, domNode: main, validatorUrl: null, deepLinking: true });
