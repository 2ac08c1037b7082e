from ansible.plugins.lookup import LookupBase


class LookupModule(LookupBase):
    def run(self, terms, variables=None, **options):
        return [
            str(self._templar.template(variables[term])).upper() + options.get("end", "") for term in terms
        ]
